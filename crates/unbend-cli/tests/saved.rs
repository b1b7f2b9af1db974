//! Models that were saved in each format give the answers that they gave then. The fixtures stand for the files that
//! users hold, so they are never written again.

use serde_json::Value;

/// Every value of `old` must be in `new`, which may have gained others.
#[track_caller]
fn assert_kept(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_kept(old, &new[key], &format!("{place}.{key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_kept(old, new, place))
        }
        (Value::Number(old), Value::Number(new)) => {
            let (old, new) = (old.as_f64().unwrap(), new.as_f64().unwrap());
            assert!((old - new).abs() <= 1e-8 * old.abs() + 1e-13, "{place}: {old} became {new}");
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn version_1_answers_as_it_did() {
    assert!(answered_again(include_str!("fixtures/version-1/answers.json")) > 15);
}

#[test]
fn version_2_answers_as_it_did() {
    assert!(answered_again(include_str!("fixtures/version-2/answers.json")) > 8);
}

/// How many commands gave the answers that are recorded for them.
fn answered_again(cases: &str) -> usize {
    let cases: Vec<Value> = serde_json::from_str(cases).unwrap();
    for case in &cases {
        let arguments: Vec<_> = case["arguments"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_unbend"));
        let output = command
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
            .args(&arguments)
            .arg("--json")
            .output()
            .unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        assert_kept(&case["answer"], &serde_json::from_slice(&output.stdout).unwrap(), &arguments.join(" "));
    }
    cases.len()
}
