//! Text as people save it gives one answer, or a message that names the cause.

use proptest::prelude::*;
use unbend::{Data, Model, Result};
use unbend_io::{Files, ReadOptions};

fn fit(contents: &[&[u8]], formula: &str, options: &ReadOptions, threads: usize) -> Result<unbend::results::Fit> {
    let folder = tempfile::tempdir()?;
    for (index, bytes) in contents.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.csv")), bytes)?;
    }
    let files = Files::open(&[folder.path().to_owned()], options)?;
    Model::fit(formula, &Data::new(&files).threads(Some(threads)), &Default::default())?.summary()?.one()
}

fn estimates(text: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Vec<Option<f64>>> {
    Ok(fit(&[text.as_ref()], "y ~ .", options, 1)?
        .coefficients
        .into_iter()
        .map(|coefficient| coefficient.estimate)
        .collect())
}

const CLEAN: &str = "y,x,g\n1200.5,-1,a\n2300,0.5,b\n900.25,2,a\n4100,3,b\n3050,7,a\n";

#[test]
fn an_infinity_can_be_named_as_missing() {
    let options = ReadOptions { na: vec!["Inf".into()], ..Default::default() };
    for cell in ["Inf", "\"Inf\""] {
        assert_eq!(estimates(format!("{CLEAN}{cell},1,a\n"), &options).unwrap(), estimates(CLEAN, &options).unwrap());
    }
}

#[test]
fn every_ordinary_form_gives_one_answer() {
    let body = CLEAN.split_once('\n').unwrap().1;
    let numbered: String = body.lines().zip(0..).map(|(line, row)| format!("{row},{line}\n")).collect();
    let forms = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t").replace('\n', " \n\n"),
        CLEAN.replace(',', "   ").replace('\n', "\n  "),
        CLEAN.replace(',', " , ").trim_end().to_owned(),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200").replace("2300", "2.300"),
        CLEAN.replace('-', "−").replace("1200.5", "\"$1,200.50\"").replace("2300", "\"$2,300\""),
        CLEAN.replace(",a", ",\"a, \"\"first\"\"\nline\"").replace("4100", "\"4100\""),
        CLEAN.replace(",b", ",b 5'11\""),
        format!("\u{feff}sep=|\n{}", CLEAN.replace(',', "|")),
        format!("Survey of 2024,,\n,,\n{CLEAN},,\nSource: field notes,,\n"),
        format!("# exported, today\n{CLEAN}\nNote: a, b, c, and so on\n"),
        format!("# site 4, north, dry\n# run b, 2020, 7\n{CLEAN}"),
        format!("# made in May\n# {}# end\n", CLEAN.replace(',', " ")),
        format!("\"# run a\",\"by me\",\"today\"\n{CLEAN}"),
        format!("{CLEAN}11550.75,11.5,Total\n"),
        format!("{CLEAN}11550.75,11.5,\n"),
        format!("{CLEAN}2310.15,2.3,Mean\n1317,3,SD\n"),
        CLEAN.replace(",a", ",\"27\\\"\"").replace(",b", ",\"a \\\"b\\\", c\""),
        CLEAN.replace(",a", ",\"C:\\\""),
        CLEAN.replace(",a", ",\" a\"").replacen(",b", ",ｂ", 1),
        CLEAN.replace(",a", " a").replace(",b", " \tb").replace(",g", "\t\tg").replace(',', "\t"),
        body.lines()
            .fold("y x\tg\n".to_owned(), |text, line| text + &line.replacen(',', " ", 1).replace(',', "\t") + "\n"),
        "y,x,g\n1200.5,-100%,a\n2300,50%,b\n900.25,200 %,a\n4100,300%,b\n3050,700%,a\n".into(),
        format!("{CLEAN}NA,1,a\n.,N/A,b\n7,1,\n"),
        format!(",y,x,g\n{numbered}"),
    ];
    // Each was saved by the R function that it is named for.
    let by_r = [include_str!("saved/write.csv"), include_str!("saved/write.csv2"), include_str!("saved/write.table")];
    let want = estimates(CLEAN, &ReadOptions::default()).unwrap();
    for form in forms.into_iter().chain(by_r.map(str::to_owned)) {
        assert_eq!(
            estimates(&form, &ReadOptions::default()).map_err(|error| error.to_string()),
            Ok(want.clone()),
            "{form}"
        );
    }
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(estimates(utf16, &ReadOptions::default()).unwrap(), want);
    assert_eq!(estimates(zstd::encode_all(CLEAN.as_bytes(), 1).unwrap(), &ReadOptions::default()).unwrap(), want);
    let latin: Vec<_> =
        format!("{CLEAN}-999,1,a\n").bytes().map(|byte| if byte == b'b' { 0xe9 } else { byte }).collect();
    assert!(estimates(&latin, &ReadOptions::default()).unwrap_err().to_string().contains("--encoding"));
    assert_eq!(
        estimates(
            &latin,
            &ReadOptions { encoding: Some("latin1".into()), na: vec!["-999".into()], ..Default::default() }
        )
        .unwrap(),
        want
    );
}

#[test]
fn doubtful_files_get_a_message_with_the_place() {
    for (text, row, want) in [
        (CLEAN.replace("y,x,g\n", "y,x,g\nkg,cm,\n"), Some(1), "\"kg\" among numbers"),
        (CLEAN.replace("4100,3,b", "4100,3"), Some(4), "2 cells where the header has 3"),
        (CLEAN.replace("3050,7,a", "3050"), Some(5), "1 cell where"),
        (CLEAN.replace("2,a", "2,a,9"), Some(3), "4 cells"),
        (CLEAN.replace("3,b", "3,17"), Some(4), "\"17\" among text"),
        (CLEAN.replace("3,b", "3,\"b"), Some(4), "never closes"),
        (CLEAN.replace("4100", "Inf"), Some(4), "infinite"),
        (CLEAN.replace("4100", "$4100").replace("3050", "€3050"), Some(5), "one unit"),
        ("y\tx\n1,200\t1\n2,300\t2\n900\t3\n".into(), Some(1), "--decimal"),
        ("y,day\n1,2024-01-01\n3,2024-01-02\n2,2024-01-03\n".into(), None, "days(day)"),
        (CLEAN.replace("-1", "-100%"), Some(2), "among percentages"),
        ("1,2\n3,4\n5,7\n".into(), None, "add a header"),
        ("a,1.5,2\nb,3,4\na,5,7\n".into(), None, "--header 0"),
        (CLEAN.replace('\n', ",\n").replace("g,", "g").replace("3,b,", "3,b,again"), Some(4), "4 cells"),
        (CLEAN.replace("4100", "4400.75,1.5,North total\n4100") + "7150,10,South total\n", Some(4), "--drop-rows 4,7"),
        (CLEAN.replace("y,x,g\n", "y,x,g\n11550.75,11.5,World\n"), Some(1), "sums up others"),
        (format!("{CLEAN}\n5.2,1\n"), Some(6), "2 cells"),
        (CLEAN.replace("3,b", "3,B"), None, "lower(g)"),
        (CLEAN.replace("3,b", "3,b."), None, "factor(g)"),
        ("y\tx\n1.234\t1\n2,5\t2\n3.111\t3\n".into(), Some(1), "--decimal"),
        (String::new(), None, "empty"),
    ] {
        let error = estimates(&text, &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains(want) && error.row() == row, "{error}");
    }
}

#[test]
fn a_level_is_the_same_whether_its_chunk_keeps_the_last_ones_labels_or_not() {
    // The first stretch repeats 40 labels, the second adds two, and the third has none of them.
    let level = |row: usize| [row % 40, row * 5 % 42, 50 + row % 30][row / 30_000];
    let rows: String =
        (0..90_000).map(|row| format!("{},g{:02},{}\n", level(row), level(row), "-".repeat(40))).collect();
    for threads in [1, 3] {
        let fit = fit(&[format!("y,g,note\n{rows}").as_bytes()], "y ~ 0 + g", &Default::default(), threads).unwrap();
        let means = fit.coefficients.iter().map(|own| (1e6 * own.estimate.unwrap()).round() / 1e6);
        assert_eq!(Vec::from_iter(means), Vec::from_iter((0..42).chain(50..80).map(f64::from)));
    }
}

#[test]
fn chunks_and_files_can_end_anywhere() {
    let line = |row: u32| {
        format!(
            "{},{},\"{}\"\n",
            (row * 7919) % 1009,
            row % 101,
            ["one\n2,3\n", "\"\",\r\n", "plain"][row as usize % 3]
        )
    };
    let text =
        |rows: std::ops::Range<u32>| rows.map(line).fold("y,x,g\n".to_owned(), |text, line| text + &line).into_bytes();
    let run = |contents: &[&[u8]], threads| fit(contents, "y ~ x + g", &ReadOptions::default(), threads);
    let whole = run(&[&text(0..60_000)], 1).unwrap();
    assert_eq!((whole.about.rows.used, whole.coefficients.len()), (60_000, 4));
    assert_eq!(run(&[&text(0..60_000)], 4).unwrap().fit.sse, whole.fit.sse);
    let split = run(&[&text(0..1), &text(1..1), &text(1..41_000), &text(41_000..60_000)], 3).unwrap();
    assert!((split.fit.sse.unwrap() / whole.fit.sse.unwrap() - 1.0).abs() < 1e-12);
    assert_eq!(run(&[&text(0..50_000), b"g,x,y\nplain,1,2\nplain,oops,3\n"], 3).unwrap_err().row(), Some(50_002));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("FUZZ_CASES").map_or(1500, |cases| cases.parse().unwrap()),
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..Default::default()
    })]

    /// A blank line makes a table irregular, so that it is read record by record.
    #[test]
    fn a_regular_table_is_read_as_an_irregular_one_is(
        odd in prop::collection::vec((0..36usize, "[\"0-9a., \t%eN-]{0,9}"), 0..4),
        ending in "\r?\n",
    ) {
        let mut cells: Vec<_> = (0..36)
            .map(|cell| match cell % 3 {
                2 => ["a", "\"b, c\""][cell % 2].to_owned(),
                _ => (f64::from(cell as u32 * 7_919 % 1_000) / 16.0 - 9.0).to_string(),
            })
            .collect();
        odd.into_iter().for_each(|(place, cell)| cells[place] = cell);
        let rows = cells.chunks(3).map(|row| row.join(","));
        let mut lines: Vec<_> = std::iter::once("y,x,g".into()).chain(rows).collect();
        lines.splice(1..1, ["1,2,a", "3,5,a", "4,1,a"].map(String::from));
        lines.extend(["7,2,a", "3,8,a"].map(String::from));
        let place = |error: unbend::Error| (error.row(), error.column().map(str::to_owned));
        let read = |lines: &[String]| estimates(lines.join(&ending), &ReadOptions::default()).map_err(place);
        let regular = read(&lines);
        lines.insert(3, String::new());
        prop_assert_eq!(regular, read(&lines));
    }

    #[test]
    fn no_damage_makes_the_reader_panic(
        edits in prop::collection::vec((0..CLEAN.len(), 0..6usize, "[\"\\\\,;\t |\r\n.%$(e0-9a−\u{0}-]{0,4}"), 1..6),
    ) {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for (place, length, insert) in edits {
            bytes.splice(place.min(bytes.len())..(place + length).min(bytes.len()), insert.bytes());
        }
        // A panic while a file is opened is reported as damage, which no text can be.
        prop_assert!(
            estimates(&bytes, &ReadOptions::default()).err().is_none_or(|error| !error.message().contains("damaged"))
        );
    }
}
