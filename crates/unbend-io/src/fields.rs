//! The type of a column that lies in several files.

use unbend::source::{Field, Kind, Storage};
use unbend::{Error, Result, words};

/// The type of a column that has `earlier` in some files and `later` in the next.
pub fn joined(mut earlier: Field, later: Field) -> Result<Field> {
    if earlier.kind != later.kind {
        // Some files may hold only those labels that look like numbers or dates.
        return Ok([earlier, later].into_iter().find(|field| field.kind == Kind::Text).unwrap_or(Kind::Text.into()));
    }
    let codes = |field: &Field, place: usize| {
        if let Storage::Labelled(codes) = &field.storage { Some(codes[place]) } else { None }
    };
    let mut next = 0;
    for (place, level) in later.order.iter().enumerate() {
        let known = earlier.order.get(next).filter(|own| *own == level).map(|_| next);
        match known.or_else(|| earlier.order.iter().position(|own| own == level)) {
            Some(known) if known < next || codes(&earlier, known) != codes(&later, place) => {
                return Err(Error::new(format!(
                    "the level {} has another place or code than in the files before",
                    words::quoted(level)
                )));
            }
            Some(known) => next = known + 1,
            None => {
                // A level goes after its neighbour in this file, or among the codes by its own.
                next = match (&mut earlier.storage, codes(&later, place)) {
                    (Storage::Labelled(known), Some(code)) => {
                        let place = known.partition_point(|&own| own < code);
                        known.insert(place, code);
                        place
                    }
                    _ if later.order.iter().any(|own| earlier.order.contains(own)) && place == 0 => 0,
                    _ if place == 0 => earlier.order.len(),
                    _ => next,
                };
                earlier.order.insert(next, level.clone());
                next += 1;
            }
        }
    }
    if later.storage == Storage::Codes
        || matches!(earlier.storage, Storage::Labelled(_)) && !matches!(later.storage, Storage::Labelled(_))
    {
        earlier.storage = later.storage;
    }
    Ok(earlier)
}
