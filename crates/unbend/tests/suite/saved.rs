//! Saved models.

use crate::support::*;
use proptest::prelude::*;
use unbend::{Model, Options};

const VERSION_1: &str = include_str!("../fixtures/version-1.json");

#[test]
fn a_loaded_model_answers_exactly_as_the_fit_did() {
    let problem = Problem::new(1, 1_500, 3);
    let table = problem.table();
    let data = table.data();
    let by = Options { by: Some("g".into()), condition: Some("z < 2".into()), ..weighted() };
    for (formula, options) in [
        ("boxcox(y) ~ poly(x, 2, raw = FALSE) + scale(z) * factor(g)", Options::default()),
        ("log(y) ~ center(x) + offset(z)", by),
    ] {
        let model = Model::fit(formula, &data, &options).unwrap();
        let loaded = Model::from_json(&model.to_json(Some(&data)).unwrap()).unwrap();
        assert_eq!(
            json(&loaded.predict(None, Some(&data), &[]).unwrap()),
            json(&model.predict(Some(&data), Some(&data), &[]).unwrap())
        );
        assert_eq!(
            json(&loaded.at_level(0.8).unwrap().summary().unwrap()),
            json(&model.at_level(0.8).unwrap().summary().unwrap())
        );
        assert_eq!(json(&loaded.check(&data).unwrap()), json(&model.check(&data).unwrap()));
        let other = Problem { x: problem.x.iter().map(|x| x + 1e-9).collect(), ..problem.clone() };
        assert!(loaded.check(&other.table().data()).unwrap_err().message().contains("not the data"));
    }
}

/// The fixture has estimated powers on both sides, learned constants and factors.
/// It stands for the files that users hold, so it must never be written again.
#[test]
fn format_version_1_still_opens_whole() {
    let model = Model::from_json(VERSION_1).unwrap();
    let prediction = model
        .predict_at(None, &["temperature=4,insulation=after".parse().unwrap()])
        .unwrap()
        .predictions
        .get(0)
        .unwrap();
    let got = [
        prediction.median,
        prediction.mean,
        prediction.pi.unwrap()[0],
        model.summary().unwrap().one().unwrap().fit.log_likelihood,
    ];
    got.into_iter()
        .zip([3.718045276471464, 3.7203893272018007, 3.052635142624055, -14.02495604054492])
        .for_each(|(got, want)| assert_close(got, want, 1e-9));
}

#[test]
fn damaged_and_newer_files_are_refused_with_the_reason() {
    let refusal = |text: &str| Model::from_json(text).unwrap_err().to_string();
    assert!(refusal(&VERSION_1.replace("\"version\":1", "\"version\":99")).contains("newer release"));
    assert!(refusal(&VERSION_1.replace("\"used\":56", "\"used\":57")).contains("checksum"));
    assert!(refusal(&VERSION_1[..900]).contains("not valid JSON") && refusal("{}").contains("not a saved model"));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_changed_byte_is_refused_or_changes_nothing(place in 0..VERSION_1.len(), byte in 32..127u8) {
        let mut bytes = VERSION_1.as_bytes().to_vec();
        bytes[place] = byte;
        if let Ok(model) = Model::from_json(&String::from_utf8(bytes).unwrap()) {
            prop_assert_eq!(
                json(&model.summary().unwrap()),
                json(&Model::from_json(VERSION_1).unwrap().summary().unwrap())
            );
        }
    }
}
