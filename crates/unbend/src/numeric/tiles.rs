//! Some costly functions of two variables, tabulated tile by tile as they are asked for.

use std::array::from_fn;
use std::sync::OnceLock;

use super::chebyshev::{NODES, monomials, nodes, series};
use super::elementary::polynomial;
use super::kernels::vectorised;
use super::{Extent, fused};

/// Tiles split until the first of the `K` functions is accurate. The others must be about as smooth.
pub struct Tiled<const K: usize> {
    spans: [Extent; 2],
    /// How many tiles lie along each span.
    side: usize,
    tiles: Vec<OnceLock<Tile<K>>>,
    splits_left: u32,
    tolerance: f64,
}

/// A value for each node or power of y, and within that for each of x.
type Square = [[f64; NODES]; NODES];

enum Tile<const K: usize> {
    /// In variables that run from −1 to 1 over the tile.
    Polynomials(Box<[Square; K]>),
    Split(Tiled<K>),
    Undefined,
    Direct,
}

/// `square` with `change` made along both variables.
fn both_ways(square: Square, change: fn([f64; NODES]) -> [f64; NODES]) -> Square {
    let turned = |square: Square| -> Square { from_fn(|i| change(from_fn(|j| square[j][i]))) };
    turned(turned(square))
}

impl<const K: usize> Tiled<K> {
    /// A tile is accurate once its highest terms are under `tolerance` times its values. Its error is far smaller.
    pub fn over(spans: [Extent; 2], tolerance: f64) -> Self {
        Self::splitting(spans, 16, 5, tolerance)
    }

    fn splitting(spans: [Extent; 2], side: usize, splits_left: u32, tolerance: f64) -> Self {
        Self { spans, side, tiles: (0..side * side).map(|_| OnceLock::new()).collect(), splits_left, tolerance }
    }

    /// The `wanted` ones of the `functions` at each point. Where those are not finite at the corners of a tile, they
    /// must not be within it.
    pub fn at<const N: usize>(
        &self,
        wanted: [usize; N],
        xs: &[f64],
        ys: &[f64],
        functions: &dyn Fn(f64, f64) -> [f64; K],
    ) -> [Vec<f64>; N] {
        let mut out = wanted.map(|_| vec![f64::NAN; xs.len()]);
        let per_unit = self.spans.map(|span| 1.0 / span.width());
        // With the tiles found first, the arithmetic does not wait on guesses at how deep each lies.
        let find = |(&x, &y): (&f64, &f64)| {
            let mut within = [(x - self.spans[0].low) * per_unit[0], (y - self.spans[1].low) * per_unit[1]];
            let is_inside = (0.0..1.0).contains(&within[0]) && (0.0..1.0).contains(&within[1]);
            (if is_inside { self.tile_at(&mut within, functions) } else { &Tile::Direct }, within)
        };
        let found: Vec<_> = xs.iter().zip(ys).map(find).collect();
        vectorised! {
            for (row, (tile, within)) in found.into_iter().enumerate() {
                match tile {
                    Tile::Polynomials(squares) => {
                        for (out, &function) in out.iter_mut().zip(&wanted) {
                            let mut terms = [0.0; NODES];
                            for powers in squares[function].iter().rev() {
                                for (term, &power) in terms.iter_mut().zip(powers) {
                                    *term = fused(*term, 2.0 * within[1] - 1.0, power);
                                }
                            }
                            out[row] = polynomial(2.0 * within[0] - 1.0, |term| terms[term], NODES / 4);
                        }
                    }
                    Tile::Direct => {
                        let values = functions(xs[row], ys[row]);
                        out.iter_mut().zip(&wanted).for_each(|(out, &function)| out[row] = values[function]);
                    }
                    _ => {}
                }
            }
        }
        out
    }

    /// The finest tile at a place, which is given as a share of each span and becomes a share of that tile's.
    #[inline(always)]
    fn tile_at(&self, within: &mut [f64; 2], functions: &dyn Fn(f64, f64) -> [f64; K]) -> &Tile<K> {
        let mut table = self;
        loop {
            let [x, y] = [within[0] * table.side as f64, within[1] * table.side as f64];
            let place = [x as u32 as usize, y as u32 as usize];
            *within = [x - place[0] as f64, y - place[1] as f64];
            match table.tiles[place[1] * table.side + place[0]].get_or_init(|| table.tile(place, functions)) {
                Tile::Split(finer) => table = finer,
                tile => return tile,
            }
        }
    }

    fn tile(&self, place: [usize; 2], functions: &dyn Fn(f64, f64) -> [f64; K]) -> Tile<K> {
        let spans @ [across, up]: [Extent; 2] = from_fn(|axis| {
            let [low, high] = [0, 1].map(|edge| self.spans[axis].along((place[axis] + edge) as f64 / self.side as f64));
            Extent { low, high }
        });
        let corners = [across.low, across.high].map(|x| [up.low, up.high].map(|y| functions(x, y)[0].abs()));
        let corners = corners.as_flattened();
        if !corners.iter().any(|corner| corner.is_finite()) {
            return Tile::Undefined;
        }
        if corners.iter().all(|corner| corner.is_finite()) {
            let values = nodes(up).map(|y| nodes(across).map(|x| functions(x, y)));
            let squares: [Square; K] =
                from_fn(|function| both_ways(values.map(|row| row.map(|own| own[function])), series));
            let error: f64 = (0..NODES)
                .flat_map(|i| (NODES - 2..NODES).map(move |j| squares[0][i][j].abs() + squares[0][j][i].abs()))
                .sum();
            if error <= self.tolerance * corners.iter().sum::<f64>() / 4.0 {
                return Tile::Polynomials(Box::new(squares.map(|square| both_ways(square, monomials))));
            }
        }
        self.splits_left
            .checked_sub(1)
            .map_or(Tile::Direct, |left| Tile::Split(Self::splitting(spans, 2, left, self.tolerance)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tiles_give_each_function_up_to_where_it_ends() {
        let functions = |x: f64, y: f64| [(3.0 - x - y).sqrt() + (x * y).exp(), x - y * y];
        let tiled = Tiled::over([Extent { low: -2.0, high: 3.0 }; 2], 1e-7);
        let (xs, ys): (Vec<_>, Vec<_>) =
            (0..2_000).map(f64::from).map(|k| (3.2 * k.sin(), 2.5 * (1.7 * k).cos())).unzip();
        let found = tiled.at([0, 1], &xs, &ys, &functions);
        for row in 0..xs.len() {
            let exact = functions(xs[row], ys[row]);
            assert_eq!(found[0][row].is_nan(), exact[0].is_nan());
            assert!(
                exact[0].is_nan() || (0..2).all(|k| (found[k][row] - exact[k]).abs() < 1e-8 * (1.0 + exact[k].abs()))
            );
        }
    }
}
