//! Data flow one way: each folder of the library uses only those before it.

use std::fs;
use std::path::Path;

const STAGES: [&str; 20] = [
    "numeric",
    "formula",
    "data",
    "design",
    "moments",
    "linear",
    "fit",
    "covariance",
    "inference",
    "check",
    "predict",
    "effects",
    "means",
    "best",
    "rows",
    "portrait",
    "estimate",
    "advise",
    "saved",
    "analysis",
];

#[test]
fn no_stage_uses_a_later_one() {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    for folder in folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let place = STAGES.iter().position(|stage| folder.ends_with(stage)).expect("each folder is a stage");
        for file in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let code = fs::read_to_string(&file).unwrap();
            let used = STAGES[place + 1..].iter().find(|later| names_used(&code).any(|name| name == **later));
            assert_eq!(used, None, "in {}", file.display());
        }
    }
}

/// The first name of each path from the crate's root, also inside `crate::{..}`.
fn names_used(code: &str) -> impl Iterator<Item = &str> {
    let outside_comments = code
        .split("crate::")
        .zip(code.split("crate::").skip(1))
        .filter(|(before, _)| !before.rsplit('\n').next().unwrap().contains("//"));
    outside_comments.flat_map(|(_, path)| {
        let paths = path
            .strip_prefix('{')
            .map_or(path.split([',', ';']).next().unwrap(), |list| list.split('}').next().unwrap());
        paths.split(',').map(|path| path.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap())
    })
}

#[test]
fn every_fold_is_known_to_remote_workers() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let known = fs::read_to_string(source.join("analysis/remote.rs")).unwrap();
    for file in STAGES.iter().flat_map(|stage| fs::read_dir(source.join(stage)).unwrap()) {
        for after in fs::read_to_string(file.unwrap().path()).unwrap().split(" Fold for ").skip(1) {
            let name = after.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(known.contains(name), "{name}");
        }
    }
}
