//! The command as a process: its files, pipes and exit statuses.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

const DATA: &str = "y,x,name\n2.1,1,=cmd()\n3.9,2,\"\u{1b}[31m\"\n8.3,3,-x\n15.5,4,@a\n33,5,+b\n";

fn unbend(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unbend"));
    command.current_dir(folder).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("d.csv"), DATA).unwrap();
    folder
}

fn run(folder: &Path, arguments: &[&str]) -> Output {
    unbend(folder, arguments).output().unwrap()
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_formula_a_pipe_and_a_saved_model_agree() {
    let folder = folder();
    let from_file = run(folder.path(), &["fit", "boxcox(y) ~ x", "d.csv", "--json", "--save", "m.json"]);
    let mut piped = unbend(folder.path(), &["fit", "boxcox(y) ~ x", "-", "--json"]).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(DATA.as_bytes()).unwrap();
    assert!(from_file.status.success());
    assert_eq!(piped.wait_with_output().unwrap().stdout, from_file.stdout);
    assert_eq!(run(folder.path(), &["fit", "m.json", "--json"]).stdout, from_file.stdout);
    let streamed: serde_json::Value =
        serde_json::from_slice(&run(folder.path(), &["predict", "m.json", "--new", "d.csv", "--json"]).stdout).unwrap();
    assert_eq!((streamed["predictions"].as_array().unwrap().len(), &streamed["accuracy"]["rows"]), (5, &5.into()));
}

#[test]
fn text_from_the_data_stays_text() {
    let folder = folder();
    let shown = text(run(folder.path(), &["residuals", "log(y) ~ x", "d.csv", "--keep", "name"]).stdout);
    assert!(shown.contains("\\u{1b}[31m") && !shown.contains('\u{1b}'));
    run(folder.path(), &["residuals", "log(y) ~ x", "d.csv", "--keep", "name", "-o", "r.csv"]);
    let written = std::fs::read_to_string(folder.path().join("r.csv")).unwrap();
    assert!(
        ["1,'=cmd(),", "3,'-x,", "4,'@a,", "5,'+b,"]
            .iter()
            .all(|start| written.lines().any(|line| line.starts_with(start)))
    );
}

#[test]
fn a_failure_exits_2_and_leaves_every_file_as_it_was() {
    let folder = folder();
    std::fs::write(folder.path().join("old.csv"), "kept").unwrap();
    std::fs::write(folder.path().join("new.csv"), "x\n1\n2\noops\n").unwrap();
    std::fs::write(folder.path().join("cut.parquet"), b"PAR1\x15\x04\x15 and no more").unwrap();
    for (arguments, cause) in [
        (
            &["predict", "y ~ x", "d.csv", "--new", "new.csv", "-o", "old.csv"][..],
            "row 3: new.csv: column \"x\" holds \"oops\"",
        ),
        (&["residuals", "y ~ x", "d.csv", "-o", "./d.csv"], "is an input"),
        (&["fit", "y ~ x", "d.csv", "--save", "d.csv"], "is an input"),
        (&["fit", "y ~ x", "cut.parquet"], "cut short"),
        (&["fit", "d.csv"], "not a saved model"),
        (&["fit", "y ~ x", "d.csv", "--drop-rows", "9"], "no row 9"),
        (&["fit", "y ~ x", "d.csv", "--level", "95"], "0.95"),
        (&["predict", "y ~ x", "d.csv", "--at", "z=1"], "no column \"z\""),
    ] {
        let output = run(folder.path(), arguments);
        let message = text(output.stderr);
        assert!(output.status.code() == Some(2) && output.stdout.is_empty() && message.contains(cause), "{message}");
    }
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(
        (read("old.csv"), read("d.csv"), std::fs::read_dir(folder.path()).unwrap().count()),
        ("kept".into(), DATA.into(), 4)
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = folder();
    let mut child =
        unbend(folder.path(), &["profile", "boxcox(y) ~ x", "d.csv", "--grid=-2:2:0.0005"]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_partial_file() {
    let folder = folder();
    std::fs::write(folder.path().join("new.csv"), "x\n".to_owned() + &"2.5\n".repeat(3_000_000)).unwrap();
    let mut child = unbend(folder.path(), &["predict", "boxcox(y) ~ x", "d.csv", "--new", "new.csv", "-o", "out.csv"])
        .spawn()
        .unwrap();
    let files = || std::fs::read_dir(folder.path()).unwrap().count();
    while files() == 2 && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), files()), (Some(130), 2));
}

#[test]
fn labels_that_need_quotes_are_read_back_whole() {
    let folder = folder();
    std::fs::write(folder.path().join("q.csv"), "y,x,name\n2,1,\"a, b\"\n4,2,\"5\"\" nail\"\n7,3,\"two\nlines\"\n")
        .unwrap();
    run(folder.path(), &["residuals", "y ~ x", "q.csv", "--keep", "name", "-o", "r.csv"]);
    let read: serde_json::Value =
        serde_json::from_slice(&run(folder.path(), &["columns", "r.csv", "--json"]).stdout).unwrap();
    assert_eq!(read["columns"][1]["levels"], serde_json::json!(["5\" nail", "a, b", "two\nlines"]));
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file() {
    let folder = folder();
    std::fs::write(folder.path().join("new.csv"), "x\n".to_owned() + &"2.5\n".repeat(20_000)).unwrap();
    for name in ["old.csv", "old.parquet"] {
        std::fs::write(folder.path().join(name), "kept").unwrap();
        // With its signal ignored, a limit on the size of files makes a write fail as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" predict 'y ~ x' d.csv --new new.csv -o {name}");
        let arguments = ["-c", &script, env!("CARGO_BIN_EXE_unbend")];
        let output = Command::new("sh").current_dir(folder.path()).args(arguments).output().unwrap();
        assert!(output.status.code() == Some(2) && text(output.stderr).contains("could not be written"));
        assert_eq!(std::fs::read_to_string(folder.path().join(name)).unwrap(), "kept");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[cfg(unix)]
#[test]
fn redirected_streams_lose_no_data() {
    let folder = folder();
    let open = |name: &str| {
        std::fs::File::options().read(true).append(true).create(true).open(folder.path().join(name)).unwrap()
    };
    let over_input =
        unbend(folder.path(), &["residuals", "y ~ x", "-", "-o", "d.csv"]).stdin(open("d.csv")).output().unwrap();
    assert!(text(over_input.stderr).contains("is an input"));
    assert_eq!(std::fs::read_to_string(folder.path().join("d.csv")).unwrap(), DATA);

    open("log").write_all(b"earlier\n").unwrap();
    let appended =
        unbend(folder.path(), &["report", "y ~ x", "d.csv", "-o", "/dev/stdout"]).stdout(open("log")).output().unwrap();
    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(appended.status.success() && log.starts_with("earlier\n") && log.contains("</html>"));
}

/// Each format cuts the rows into chunks of its own, which must leave no trace in any verb's numbers.
#[test]
fn every_verb_answers_alike_from_text_from_parquet_and_from_several_files() {
    let folder = folder();
    let line = |row: u32| {
        let (x, noise) = (
            f64::from(row % 97 + 1),
            (f64::from(row).powi(2) * 0.61).sin() * if row.is_multiple_of(700) { 9.0 } else { 1.0 },
        );
        format!("{},{x},level {}\n", (x.sqrt() / 4.0 + f64::from(row / 9_000) / 5.0 + noise / 3.0).exp(), row / 9_000)
    };
    for (name, rows) in [("all.csv", 0..45_000), ("a.csv", 0..777), ("b.csv", 777..45_000)] {
        std::fs::write(folder.path().join(name), "y,x,g\n".to_owned() + &rows.map(line).collect::<String>()).unwrap();
    }
    assert!(
        run(folder.path(), &["residuals", "y ~ x", "all.csv", "--keep", ".", "-o", "all.parquet"]).status.success()
    );
    let verbs: [&[&str]; 5] = [
        &["fit"],
        &["check"],
        &["effects"],
        &["predict", "--at", "x=5,g=level 1"],
        &["compare", "--with", "log(y) ~ x"],
    ];
    for verb in verbs {
        let words = |files: &[&str]| {
            let output =
                run(folder.path(), &[&verb[..1], &["boxcox(y) ~ x + g"], files, &verb[1..], &["--json"]].concat());
            assert!(output.status.success(), "{}", text(output.stderr));
            text(output.stdout)
                .split([',', ':', '[', ']', '}', '\n'])
                .map(|word| word.trim().to_owned())
                .collect::<Vec<_>>()
        };
        let from_text = words(&["all.csv"]);
        for other in [words(&["all.parquet"]), words(&["a.csv", "b.csv"])] {
            assert_eq!(other.len(), from_text.len());
            for (a, b) in from_text.iter().zip(&other) {
                let are_close = a
                    .parse()
                    .ok()
                    .zip(b.parse().ok())
                    .is_some_and(|(a, b): (f64, f64)| (a - b).abs() <= 1e-5 * a.abs());
                assert!(a == b || are_close, "{verb:?}: {a} and {b}");
            }
        }
    }
}

#[test]
fn an_option_is_used_by_some_file_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.csv"), "x,y\n1,2\n2,5\n3,5\n4,9\n5,9\n").unwrap();
    std::fs::write(folder.path().join("new.txt"), "x|g\n1|a\n2|b\n").unwrap();
    let errors = |line: &str| {
        let output = run(folder.path(), &line.split(' ').collect::<Vec<_>>());
        if output.status.success() { String::new() } else { text(output.stderr) }
    };
    assert_eq!(errors("residuals y~x a.csv --keep x,y -o a.parquet") + &errors("fit y~x a.csv --save m.json"), "");
    assert_eq!(errors("predict y~x a.parquet --new new.txt --delimiter |"), "");
    for (line, option) in [
        ("predict y~x a.parquet --new a.parquet --delimiter |", "--delimiter"),
        ("predict m.json --at x=1 --delimiter |", "--delimiter"),
        ("predict y~x a.csv --target 5 --total", "--target"),
    ] {
        assert!(errors(line).contains(option), "{line}");
    }
}
