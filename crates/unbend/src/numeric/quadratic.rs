//! The quadratic forms of rows.

use std::cmp::Ordering;

use super::Real;
use super::kernels::vectorised;

/// Each row's x'Cx, for the symmetric C with these entries. Four entries of Cx for eight rows stay in registers.
pub fn quadratic_forms<T: Real>(rows: usize, columns: &[&[T]], entry: impl Fn(usize, usize) -> T) -> Vec<T> {
    const RUN: usize = 8;
    let width = columns.len().next_multiple_of(4);
    let factor = |i: usize, j: usize| match i.cmp(&j) {
        Ordering::Equal if i < columns.len() => entry(i, i),
        Ordering::Greater if i < columns.len() => T::of(2.0) * entry(i, j),
        _ => T::ZERO,
    };
    let tile = |top: usize| (0..top + 4).map(|j| [0, 1, 2, 3].map(|i| factor(top + i, j))).collect();
    let tiles: Vec<Vec<[T; 4]>> = (0..width).step_by(4).map(tile).collect();
    let (mut out, mut run) = (Vec::with_capacity(rows + RUN), vec![[T::ZERO; RUN]; width]);
    vectorised! {
        for start in (0..rows).step_by(RUN) {
            for (values, column) in run.iter_mut().zip(columns) {
                match column[start..].first_chunk() {
                    Some(whole) => *values = *whole,
                    None => values[..rows - start].copy_from_slice(&column[start..]),
                }
            }
            let mut forms = [T::ZERO; RUN];
            for (tile, own) in tiles.iter().zip(run.as_chunks::<4>().0) {
                let mut sums = [[T::ZERO; RUN]; 4];
                for (factors, values) in tile.iter().zip(&run) {
                    for i in 0..4 {
                        for lane in 0..RUN {
                            sums[i][lane] = sums[i][lane].plus_product(factors[i], values[lane]);
                        }
                    }
                }
                for i in 0..4 {
                    for lane in 0..RUN {
                        forms[lane] = forms[lane].plus_product(sums[i][lane], own[i][lane]);
                    }
                }
            }
            out.extend_from_slice(&forms);
        }
    }
    out.truncate(rows);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quadratic_forms_match_plain_sums_at_every_tile_edge() {
        for (rows, width) in [(1, 0), (1, 1), (7, 3), (16, 4), (19, 9)] {
            let (value, entry) = (|i: usize, j: usize| ((i * 7 + j * j) % 11) as f64, |i, j| (i * j + i + j) as f64);
            let columns: Vec<Vec<f64>> = (0..width).map(|j| (0..rows).map(|row| value(row, j)).collect()).collect();
            let pairs = || (0..width).flat_map(|i| (0..width).map(move |j| (i, j)));
            let form = |row| pairs().map(|(i, j)| value(row, i) * entry(i, j) * value(row, j)).sum();
            let got = quadratic_forms(rows, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), entry);
            assert_eq!(got, (0..rows).map(form).collect::<Vec<f64>>());
        }
    }
}
