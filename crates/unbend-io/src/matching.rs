//! Finding the first file's columns in a file that has them in another order.

use foldhash::HashMap;
use unbend::source::find_column;
use unbend::{Error, Result, words};

use crate::chain::Place;
use crate::keys::Key;

/// The places of the `first` file's columns, `wanted`, in a file whose own `names` have `places`. Row names need not be
/// in every file.
pub fn matching(first: &str, wanted: &[String], names: &[String], places: &[Place]) -> Result<Vec<Place>> {
    let (in_first, own) = (columns_by_name(wanted), columns_by_name(names));
    let listed = |names: &[String], holds: &dyn Fn(&str) -> bool| -> Vec<_> {
        names.iter().filter(|name| !name.is_empty() && holds(name)).map(|name| words::quoted(name)).collect()
    };
    let differences = [
        ("it lacks", listed(wanted, &|name| !own.contains_key(name) && find_column(names, name).is_err())),
        ("it adds", listed(names, &|name| !in_first.contains_key(name) && find_column(wanted, name).is_err())),
        ("it repeats", listed(wanted, &|name| own.get(name).is_some_and(|own| own.len() > in_first[name].len()))),
    ];
    let differences: Vec<_> = differences
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what} {}", words::list(names)))
        .collect();
    if !differences.is_empty() {
        return Err(Error::new(format!("its columns are not those of {first}: {}", differences.join("; "))));
    }
    let place = |(index, name): (usize, &String)| {
        // A name that is repeated stands for its columns in turn.
        let turn = in_first[name.as_str()].partition_point(|&column| column < index);
        let same = own.get(name.as_str()).and_then(|columns| columns.get(turn).copied());
        same.or_else(|| find_column(names, name).ok())
            .map_or(Place::Constant(Key::default()), |column| places[column].clone())
    };
    Ok(wanted.iter().enumerate().map(place).collect())
}

fn columns_by_name(names: &[String]) -> HashMap<&str, Vec<usize>> {
    let mut columns = HashMap::<_, Vec<_>>::default();
    names.iter().enumerate().for_each(|(column, name)| columns.entry(name.as_str()).or_default().push(column));
    columns
}
