//! The verb `report`, run as a user runs it.

use std::path::Path;
use std::process::{Command, Output};

const FORMULA: &str = "log(volume) ~ log(girth)";

/// Runs a verb in a folder that holds `trees.csv`.
fn run_on_trees(folder: &Path, verb: &str, options: &[&str]) -> Output {
    std::fs::write(folder.join("trees.csv"), include_str!("../../../examples/trees.csv")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_unbend"));
    command.current_dir(folder).args([verb, FORMULA, "trees.csv"]).args(options).output().unwrap()
}

#[test]
fn it_writes_the_page_the_plots_and_the_json() {
    let folder = tempfile::tempdir().unwrap();
    let output = run_on_trees(folder.path(), "report", &["-o", "fit.html", "--plots", "plots", "--json"]);
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("fit.html").contains("unbend report &quot;log(volume) ~ log(girth)&quot; trees.csv -o fit.html"));
    assert!(read("plots/normal.svg").contains("xmlns=\"http://www.w3.org/2000/svg\""));

    let json = |output: Output| serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap();
    assert_eq!(json(output)["check"], json(run_on_trees(folder.path(), "check", &["--json"])));
}

#[test]
fn it_does_not_write_over_its_data() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run_on_trees(folder.path(), "report", &["-o", "trees.csv"]).status.code(), Some(2));
    assert!(std::fs::read_to_string(folder.path().join("trees.csv")).unwrap().starts_with("girth,"));
}

#[test]
fn a_pipe_gets_the_page_but_no_terminal_plots() {
    let folder = tempfile::tempdir().unwrap();
    let piped = |verb| String::from_utf8(run_on_trees(folder.path(), verb, &[]).stdout).unwrap();
    assert!(piped("report").starts_with("<!DOCTYPE html>"));
    for text in ["check", "profile"].map(piped) {
        assert!(text.contains("31 rows") && !text.contains('┤'));
    }
}

#[test]
fn a_failure_of_the_plots_leaves_the_old_page() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("fit.html"), "old").unwrap();
    let output = run_on_trees(folder.path(), "report", &["-o", "fit.html", "--plots", "trees.csv"]);
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(std::fs::read_to_string(folder.path().join("fit.html")).unwrap(), "old");
}
