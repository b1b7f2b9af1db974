//! Data flow one way: each folder of the library uses only those before it.

use std::fs;
use std::path::Path;

const STAGES: [&str; 14] = [
    "numeric",
    "formula",
    "data",
    "design",
    "summary",
    "model",
    "inference",
    "check",
    "predict",
    "effects",
    "rows",
    "advise",
    "portrait",
    "analysis",
];

#[test]
fn no_stage_uses_a_later_one() {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    for folder in folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let place = STAGES.iter().position(|stage| folder.ends_with(stage)).expect("each folder is a stage");
        for file in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let code = fs::read_to_string(&file).unwrap();
            let used = STAGES[place + 1..].iter().find(|later| code.contains(&format!("crate::{later}::")));
            assert_eq!(used, None, "in {}", file.display());
        }
    }
}
