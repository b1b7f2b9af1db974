//! Runs the commands in the manual's `console` blocks and compares what they print. A line of `...` stands for any
//! lines.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["...", rest @ ..], _) => (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..])),
        ([line, rest @ ..], [own, others @ ..]) => line == own && matches(rest, others),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

#[test]
fn the_manual_shows_what_the_commands_print() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root.join("examples"), folder.path().join("examples")).unwrap();
    let path = format!(
        "{}:{}",
        Path::new(env!("CARGO_BIN_EXE_unbend")).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let mut commands = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        for session in text
            .split("```console")
            .skip(1)
            .flat_map(|block| block.split("\n```").next().unwrap().split("\n$ ").skip(1))
        {
            let lines: Vec<_> = session.lines().collect();
            let output = Command::new("sh")
                .args(["-c", &format!("{} 2>&1", lines[0])])
                .current_dir(folder.path())
                .env("PATH", &path)
                .output()
                .unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            assert!(
                matches(&lines[1..], &printed.lines().collect::<Vec<_>>()),
                "{}: {}\n{printed}",
                page.display(),
                lines[0]
            );
            commands += 1;
        }
    }
    assert!(commands > 10);
}
