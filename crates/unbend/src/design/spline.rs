//! Natural cubic splines, with the basis of R's `ns`. Each column is held as a cubic in each stretch between knots, and
//! a line beyond them.

use crate::numeric::Extent;
use crate::numeric::kernels::{add_scaled, dot, each, map};

/// The coefficients of the powers of the distance from a knot.
type Cubic = [f64; 4];

/// A view of the constants that [`Spline::learned`] gives.
pub struct Spline<'a> {
    /// In increasing order, with the two ends of the data.
    pub knots: &'a [f64],
    /// For each column, the line below the first knot and then the piece that starts at each knot.
    pieces: &'a [Cubic],
}

impl<'a> Spline<'a> {
    /// How many constants a spline of so many columns has.
    pub fn length(columns: usize) -> usize {
        columns + 1 + 4 * columns * (columns + 2)
    }

    pub fn of(constants: &'a [f64]) -> Self {
        let columns = (1..).find(|&columns| Self::length(columns) >= constants.len()).unwrap_or(1);
        let (knots, pieces) = constants.split_at(columns + 1);
        Self { knots, pieces: pieces.as_chunks().0 }
    }

    /// The constants for values that span `range`, with knots at the quantiles of the `sorted` ones, unless too many of
    /// those coincide.
    pub fn learned(sorted: &[f64], range: Extent, columns: usize) -> Option<Vec<f64>> {
        let quantile = |index: usize| {
            let place = (sorted.len() - 1) as f64 * index as f64 / columns as f64;
            let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
            below + place.fract() * (above - below)
        };
        (range.width() > 0.0).then_some(())?;
        let mut inner: Vec<_> = (1..columns).map(quantile).collect();
        // As in R, a knot that ties with an end moves an eighth of the way to the next.
        let apart: Vec<_> = inner.iter().copied().filter(|&knot| range.low < knot && knot < range.high).collect();
        for knot in &mut inner {
            if *knot == range.low {
                *knot += (apart.first()? - range.low) / 8.0;
            } else if *knot == range.high {
                *knot -= (range.high - apart.last()?) / 8.0;
            }
        }
        inner.chunk_by(|a, b| a == b).all(|tied| tied.len() <= 3).then_some(())?;
        let knots = [&[range.low], &inner[..], &[range.high]].concat();
        let pieces = natural_basis(&knots).into_iter().flatten().flatten();
        Some(knots.iter().copied().chain(pieces).collect())
    }

    fn pieces_of(&self, column: usize) -> &'a [Cubic] {
        &self.pieces[(column - 1) * (self.knots.len() + 1)..][..=self.knots.len()]
    }

    /// The values of a column, counted from 1, at each x.
    pub fn column(&self, column: usize, xs: &[f64]) -> Vec<f64> {
        // Most pieces of a column are zero, and a pass for each of the others is quicker than a search for each x.
        let mut values = map(xs, |x| 0.0 * x);
        for (passed, &[a, b, c, d]) in
            self.pieces_of(column).iter().enumerate().filter(|(_, piece)| **piece != [0.0; 4])
        {
            let (origin, high) =
                (self.knots[passed.saturating_sub(1)], self.knots.get(passed).copied().unwrap_or(f64::INFINITY));
            let low = if passed == 0 { f64::NEG_INFINITY } else { origin };
            values = each!(xs, &values, |x, value| {
                let distance = x - origin;
                let own = a + distance * (b + distance * (c + distance * d));
                if (low <= x) & (x < high) { own } else { value }
            });
        }
        values
    }

    /// A column as a line, with its value at the first knot and its slope, plus multiples of max(x − knot, 0) to some
    /// powers. Each of those is the index of its knot, its power and its multiple.
    pub fn truncated_powers(&self, column: usize) -> ([f64; 2], Vec<(usize, usize, f64)>) {
        let (pieces, mut terms, mut start) = (self.pieces_of(column), Vec::new(), 0);
        for tied in self.knots.chunk_by(|a, b| a == b) {
            let (before, after) =
                (moved(pieces[start], tied[0] - self.knots[start.saturating_sub(1)]), pieces[start + tied.len()]);
            terms.extend((4 - tied.len()..4).map(|power| (start, power, after[power] - before[power])));
            start += tied.len();
        }
        ([pieces[0][0], pieces[0][1]], terms)
    }
}

/// The same cubic, about a place that is further on by `distance`.
fn moved([a, b, c, d]: Cubic, distance: f64) -> Cubic {
    [
        a + distance * (b + distance * (c + distance * d)),
        b + distance * (2.0 * c + 3.0 * distance * d),
        c + 3.0 * distance * d,
        d,
    ]
}

/// Every cubic B-spline on the stretch that starts at the knot with this index, by Cox and de Boor's recursion.
fn b_splines(knots: &[f64], stretch: usize) -> Vec<Cubic> {
    let (start, padded) = (knots[stretch], [&[knots[0]; 3], knots, &[knots[knots.len() - 1]; 3]].concat());
    let mut splines = vec![[0.0; 4]; padded.len() - 1];
    splines[stretch + 3][0] = 1.0;
    // A spline times the line that is 0 at one place and 1 at another.
    let ramped = |own: Cubic, zero: f64, one: f64| -> Cubic {
        let slope = if zero == one { 0.0 } else { 1.0 / (one - zero) };
        std::array::from_fn(|power| {
            slope * ((start - zero) * own[power] + if power > 0 { own[power - 1] } else { 0.0 })
        })
    };
    for degree in 1..=3 {
        let next = |(index, pair): (usize, &[Cubic])| {
            let (rising, falling) = (
                ramped(pair[0], padded[index], padded[index + degree]),
                ramped(pair[1], padded[index + degree + 1], padded[index + 1]),
            );
            std::array::from_fn(|power| rising[power] + falling[power])
        };
        splines = splines.windows(2).enumerate().map(next).collect();
    }
    splines
}

/// Each column's pieces. The B-splines but the first are turned by two of Householder's reflections, so that all but
/// two have no curvature at either end.
fn natural_basis(knots: &[f64]) -> Vec<Vec<Cubic>> {
    let last = knots.len() - 2;
    let stretches: Vec<_> = (0..=last).map(|stretch| b_splines(knots, stretch).split_off(1)).collect();
    let ends =
        [stretches[0].clone(), stretches[last].iter().map(|&own| moved(own, knots[last + 1] - knots[last])).collect()];
    let reflect = |values: &mut [f64], mirror: &[f64]| {
        add_scaled(values, -2.0 * dot(mirror, values) / dot(mirror, mirror), mirror)
    };
    let mut mirrors: Vec<Vec<f64>> = Vec::new();
    for (place, end) in ends.iter().enumerate() {
        let mut mirror: Vec<_> = end.iter().map(|own| own[2]).collect();
        // Only the last three curve at the far end. Rounding in the others would flip the sign of the reflection.
        let flat = place * (mirror.len() - 3);
        mirror[..flat].fill(0.0);
        mirrors.iter().for_each(|earlier| reflect(&mut mirror, earlier));
        mirror[..place].fill(0.0);
        mirror[place] += dot(&mirror, &mirror).sqrt().copysign(mirror[place] + 0.0);
        mirrors.push(mirror);
    }
    let column = |index: usize| {
        let mut shares = vec![0.0; ends[0].len()];
        shares[index] = 1.0;
        mirrors.iter().rev().for_each(|mirror| reflect(&mut shares, mirror));
        let mixed = |splines: &Vec<Cubic>| -> Cubic {
            std::array::from_fn(|power| splines.iter().zip(&shares).map(|(own, share)| own[power] * share).sum())
        };
        let [below, above] = ends.each_ref().map(mixed).map(|[value, slope, ..]| [value, slope, 0.0, 0.0]);
        std::iter::once(below).chain(stretches.iter().map(mixed)).chain([above]).collect()
    };
    (2..ends[0].len()).map(column).collect()
}
