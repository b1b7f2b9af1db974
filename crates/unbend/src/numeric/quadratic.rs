//! The quadratic forms of rows.

use std::cmp::Ordering;

use super::Real;
use super::gram::cross_products;
use super::kernels::vectorised;

const RUN: usize = 8;
const BAND: usize = 48;

/// For each row x of `columns`, and the same row v of each set of `others`, v'Lx. L is the lower triangle of the
/// symmetric C with these entries, doubled below its diagonal, so that x'Lx is x'Cx. Four entries of Lx for eight rows
/// stay in registers.
pub fn triangular_forms<T: Real, const N: usize>(
    rows: usize,
    columns: &[&[T]],
    others: [&[&[T]]; N],
    entry: impl Fn(usize, usize) -> T,
) -> [Vec<T>; N] {
    let width = columns.len().next_multiple_of(4);
    let factor = |i: usize, j: usize| match i.cmp(&j) {
        Ordering::Equal if i < columns.len() => entry(i, i),
        Ordering::Greater if i < columns.len() => T::of(2.0) * entry(i, j),
        _ => T::ZERO,
    };
    if !T::PRECISE && columns.len() > 2 * BAND {
        let row = |i: usize, end: usize| {
            let mut row: Vec<_> = (0..=i).map(|j| 2.0 * entry(i, j).rounded()).collect();
            row[i] /= 2.0;
            row.resize(end, 0.0);
            row
        };
        return wide_forms(rows, columns, others, &row);
    }
    let tile = |top: usize| (0..top + 4).map(|j| [0, 1, 2, 3].map(|i| factor(top + i, j))).collect();
    let tiles: Vec<Vec<[T; 4]>> = (0..width).step_by(4).map(tile).collect();
    let mut out = others.map(|_| Vec::with_capacity(rows + RUN));
    let (mut run, mut beside) = (vec![[T::ZERO; RUN]; width], others.map(|_| Vec::new()));
    vectorised! {
        for start in (0..rows).step_by(RUN) {
            load(&mut run, columns, start..rows);
            for (beside, others) in beside.iter_mut().zip(others).filter(|(_, own)| !std::ptr::eq(*own, columns)) {
                beside.resize(width, [T::ZERO; RUN]);
                load(beside, others, start..rows);
            }
            let mut forms = [[T::ZERO; RUN]; N];
            for (top, tile) in tiles.iter().enumerate() {
                let mut sums = [[T::ZERO; RUN]; 4];
                for (factors, values) in tile.iter().zip(&run) {
                    for i in 0..4 {
                        for lane in 0..RUN {
                            sums[i][lane] = sums[i][lane].plus_product(factors[i], values[lane]);
                        }
                    }
                }
                for (forms, beside) in forms.iter_mut().zip(&beside) {
                    let own = &if beside.is_empty() { &run } else { beside }.as_chunks::<4>().0[top];
                    for i in 0..4 {
                        for lane in 0..RUN {
                            forms[lane] = forms[lane].plus_product(sums[i][lane], own[i][lane]);
                        }
                    }
                }
            }
            for (out, forms) in out.iter_mut().zip(&forms) {
                out.extend_from_slice(&forms[..RUN.min(rows - start)]);
            }
        }
    }
    out
}

/// The same for many columns, where Lx is a product of matrices, taken for a band of L's rows at a time.
fn wide_forms<T: Real, const N: usize>(
    rows: usize,
    columns: &[&[T]],
    others: [&[&[T]]; N],
    row_up_to: &dyn Fn(usize, usize) -> Vec<f64>,
) -> [Vec<T>; N] {
    let width = columns.len();
    let mut by_rows = vec![0.0; rows * width];
    for (first, band) in (0..).step_by(RUN).zip(columns.chunks(RUN)) {
        for (row, out) in by_rows.chunks_exact_mut(width).enumerate() {
            out[first..].iter_mut().zip(band).for_each(|(out, column)| *out = column[row].rounded());
        }
    }
    let mut out = others.map(|_| vec![T::ZERO; rows]);
    for top in (0..width).step_by(BAND) {
        let end = width.min(top + BAND);
        let band: Vec<Vec<f64>> = (top..end).map(|i| row_up_to(i, end)).collect();
        let band: Vec<_> = band.iter().map(Vec::as_slice).collect();
        let products = cross_products(&band, &by_rows.chunks_exact(width).map(|row| &row[..end]).collect::<Vec<_>>());
        for (out, others) in out.iter_mut().zip(others) {
            for (products, other) in products.chunks_exact(rows.max(1)).zip(&others[top..]) {
                out.iter_mut()
                    .zip(products)
                    .zip(*other)
                    .for_each(|((out, &product), &value)| *out += T::of(product) * value);
            }
        }
    }
    out
}

/// Copies the first of these `rows` of each column.
#[inline(always)]
fn load<T: Real>(run: &mut [[T; RUN]], columns: &[&[T]], rows: std::ops::Range<usize>) {
    for (values, column) in run.iter_mut().zip(columns) {
        match column[rows.start..].first_chunk() {
            Some(whole) => *values = *whole,
            None => values[..rows.len()].copy_from_slice(&column[rows.start..]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quadratic_forms_match_plain_sums_at_every_tile_edge() {
        for (rows, width) in [(1, 0), (1, 1), (7, 3), (16, 4), (19, 9), (5, 131)] {
            let (value, entry) = (|i: usize, j: usize| ((i * 7 + j * j) % 11) as f64, |i, j| (i * j + i + j) as f64);
            let columns: Vec<Vec<f64>> = (0..width).map(|j| (0..rows).map(|row| value(row, j)).collect()).collect();
            let pairs = || (0..width).flat_map(|i| (0..width).map(move |j| (i, j)));
            let form = |row| pairs().map(|(i, j)| value(row, i) * entry(i, j) * value(row, j)).sum();
            let slices: Vec<_> = columns.iter().map(Vec::as_slice).collect();
            let [got, of_copies] = triangular_forms(rows, &slices, [&slices, &slices.clone()], entry);
            assert_eq!(got, of_copies);
            assert_eq!(got, (0..rows).map(form).collect::<Vec<f64>>());
        }
    }
}
