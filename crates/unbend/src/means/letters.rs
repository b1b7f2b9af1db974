//! The compact letter display: two levels share a letter just when they are not shown to differ (Piepho 2004).

const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The letters of each of the levels in `order`, unless the alphabet is too short. Each pair that is `alike` and has no
/// letter yet starts a new one, which is then given to every level that it can be.
pub fn letters(order: &[usize], alike: impl Fn(usize, usize) -> bool) -> Option<Vec<String>> {
    let (count, mut used) = (order.len(), 0);
    let mut sets = vec![0u64; count];
    for first in 0..count {
        for second in (first..count).rev() {
            if sets[first] & sets[second] != 0 || first != second && !alike(order[first], order[second]) {
                continue;
            }
            (used < ALPHABET.len()).then_some(())?;
            let mut members = vec![first, second];
            for other in (first..count).chain(0..first) {
                if members.iter().all(|&member| member != other && alike(order[member], order[other])) {
                    members.push(other);
                }
            }
            members.into_iter().for_each(|member| sets[member] |= 1 << used);
            used += 1;
        }
    }
    let written = |set: u64| {
        (0..used).filter(|letter| set >> letter & 1 == 1).map(|letter| char::from(ALPHABET[letter])).collect()
    };
    Some(sets.into_iter().map(written).collect())
}

#[cfg(test)]
mod tests {
    use crate::numeric::scatter;

    #[test]
    fn levels_share_a_letter_just_when_they_are_alike() {
        for seed in 0..200 {
            let alike = |a: usize, b: usize| !scatter(seed * 100 + (a.min(b) * 9 + a.max(b)) as u64).is_multiple_of(3);
            let letters = super::letters(&Vec::from_iter(0..8), alike).unwrap();
            for (a, b) in (0..8).flat_map(|a| (0..a).map(move |b| (a, b))) {
                assert_eq!(letters[a].chars().any(|letter| letters[b].contains(letter)), alike(a, b));
            }
            assert!(letters.iter().all(|own| !own.is_empty()));
        }
    }
}
