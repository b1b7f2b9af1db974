//! Many small groups, which are held as rows and are checked and saved in batches.

use crate::support::*;
use unbend::{Changes, Model, Options};

#[test]
fn each_of_many_groups_answers_as_it_does_alone() {
    const GROUPS: usize = 1_300;
    let problem = Problem::new(3, 9 * GROUPS, GROUPS);
    let (table, formula) = (problem.table(), "log(y) ~ x");
    let together = Model::fit(formula, &table.data(), &Options { by: Some("g".into()), ..Default::default() }).unwrap();
    let changes = Changes { plus: vec![("x".into(), 0.5)], ..Default::default() };
    let loaded = Model::from_json(&together.to_json(Some(&table.data())).unwrap()).unwrap();
    let (checks, effects) =
        (together.check(&table.data()).unwrap(), together.effects(&table.data(), &changes).unwrap());
    let fewer = problem.rows(&(0..8 * GROUPS).collect::<Vec<_>>());
    assert!(together.check(&fewer.table().data()).unwrap_err().message().contains("not the data"));
    for group in [0, 700, GROUPS - 1] {
        let rows = problem.rows(&(group..9 * GROUPS).step_by(GROUPS).collect::<Vec<_>>());
        let own = rows.table();
        let alone = model(formula, &own);
        let (label, check) = checks.each()[group];
        assert_eq!(label, Some(group.to_string().as_str()));
        assert_close(check.press, alone.check(&own.data()).unwrap().one().unwrap().press, 1e-9);
        let effect = alone.effects(&own.data(), &changes).unwrap().one().unwrap().effects.remove(0);
        assert_close(effects.each()[group].1.effects[0].difference, effect.difference, 1e-9);
        let mean = |model: &Model, point: &str, data| {
            let predictions = model.predict_at(data, &[point.parse().unwrap()]).unwrap();
            predictions.groups.map_or(predictions.predictions, |mut groups| groups.remove(0).rows).get(0).unwrap().mean
        };
        assert_close(mean(&loaded, &format!("g={group},x=3"), None), mean(&alone, "x=3", Some(&own.data())), 1e-9);
    }
}
