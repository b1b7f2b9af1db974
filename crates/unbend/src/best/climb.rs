//! The highest point of a smooth surface over the cube from −1 to 1.

use super::quadratic::{EXACT, Quadratic};
use crate::Result;
use crate::numeric::kernels::{all_finite, extent, zip};
use crate::numeric::{Ordered, scatter};

/// The heights at some points. They are NaN where the surface has none.
pub type Surface<'a> = &'a dyn Fn(&[Vec<f64>]) -> Result<Vec<f64>>;

#[derive(Clone)]
pub struct Summit {
    pub point: Vec<f64>,
    pub height: f64,
    /// Whether no other point can be higher, which is known of a quadratic and of one coordinate.
    pub is_certain: bool,
}

/// Seeded points, of which a third lie at corners and a third on faces, where the highest point often does.
fn scattered(size: usize, count: u64) -> Vec<Vec<f64>> {
    let place = |point: u64, axis: u64| {
        let own = (scatter(point * 4099 + axis + 1) >> 11) as f64 / (1u64 << 52) as f64 - 1.0;
        [own, (2.0 * own).clamp(-1.0, 1.0), own.signum()][(point % 3) as usize]
    };
    (0..count).map(|point| (0..size as u64).map(|axis| place(point, axis)).collect()).collect()
}

/// Each point that has a height, with it, from the highest down.
fn ranked(surface: Surface<'_>, points: Vec<Vec<f64>>) -> Result<Vec<Summit>> {
    let heights = surface(&points)?;
    let mut ranked: Vec<_> = points
        .into_iter()
        .zip(heights)
        .filter(|(_, height)| !height.is_nan())
        .map(|(point, height)| Summit { point, height, is_certain: false })
        .collect();
    ranked.order_by(|a, b| b.height.total_cmp(&a.height));
    Ok(ranked)
}

/// The highest point, unless no point has a height.
pub fn summit(surface: Surface<'_>, size: usize) -> Result<Option<Summit>> {
    const STARTS: usize = 12;
    let (stencil, trials) = (Quadratic::stencil(size), scattered(size, 24));
    let (heights, tried) = (surface(&stencil)?, surface(&trials)?);
    let (model, slack) =
        (Quadratic::through(size, &heights), 1e-9 * extent(&heights).width() + 1e-13 * heights[0].abs());
    if trials.iter().zip(&tried).all(|(point, height)| (heights[0] + model.at(point) - height).abs() <= slack) {
        let is_concave = size > EXACT && model.is_concave();
        let peaks = if size <= EXACT {
            vec![model.highest()]
        } else {
            scattered(size, if is_concave { 1 } else { 2_000 }).iter().map(|start| model.climbed(start)).collect()
        };
        // A surface can agree with a quadratic at every trial and still have a narrow step.
        let best = ranked(surface, peaks.into_iter().chain(scattered(size, 200)).collect())?.into_iter().next();
        return Ok(best.map(|best| Summit { is_certain: size <= EXACT || is_concave, ..best }));
    }
    let mut starts =
        ranked(surface, stencil.into_iter().chain(scattered(size, if size > 1 { 3_000 } else { 0 })).collect())?;
    let mut chosen: Vec<Summit> = Vec::new();
    for start in starts.drain(..) {
        let is_apart = |other: &Summit| other.point.iter().zip(&start.point).any(|(a, b)| (a - b).abs() > 0.4);
        if chosen.len() < if size > 1 { STARTS } else { 1 } && chosen.iter().all(is_apart) {
            chosen.push(start);
        }
    }
    let tops =
        chosen.into_iter().map(|start| polished(surface, along_axes(surface, start)?)).collect::<Result<Vec<_>>>()?;
    Ok(tops
        .into_iter()
        .max_by(|a, b| a.height.total_cmp(&b.height))
        .map(|best| Summit { is_certain: size == 1, ..best }))
}

/// Moves to the highest point of a fine grid along each axis in turn, which can cross a valley.
fn along_axes(surface: Surface<'_>, mut best: Summit) -> Result<Summit> {
    let size = best.point.len();
    let steps = if size == 1 { 4_096 } else { 256 };
    for axis in (0..size).cycle().take(if size == 1 { 1 } else { 2 * size }) {
        let moved = |step: u32| {
            let mut point = best.point.clone();
            point[axis] = 2.0 * f64::from(step) / f64::from(steps) - 1.0;
            point
        };
        best = ranked(surface, (0..=steps).map(moved).collect())?
            .into_iter()
            .next()
            .filter(|own| own.height > best.height)
            .unwrap_or(best);
    }
    Ok(best)
}

/// Climbs by the peaks of quadratics through ever smaller boxes around the best point.
fn polished(surface: Surface<'_>, mut best: Summit) -> Result<Summit> {
    let (size, mut radius) = (best.point.len(), 0.05_f64);
    for _ in 0..300 {
        let centre: Vec<_> = best.point.iter().map(|own| own.clamp(radius - 1.0, 1.0 - radius)).collect();
        let in_cube = |point: &Vec<f64>| {
            zip(&centre, point, |centre, own| match centre + radius * own {
                own if own.abs() > 1.0 - 1e-14 => own.signum(),
                own => own,
            })
        };
        let mut points: Vec<_> = Quadratic::stencil(size).iter().map(in_cube).collect();
        let heights = surface(&points)?;
        points.extend(all_finite(&heights).then(|| {
            in_cube(
                &Quadratic::through(size, &heights)
                    .climbed(&zip(&best.point, &centre, |own, centre| (own - centre) / radius)),
            )
        }));
        let next = ranked(surface, points)?.into_iter().next().filter(|own| own.height > best.height);
        let is_at_rim = next
            .as_ref()
            .is_some_and(|own| own.point.iter().zip(&best.point).any(|(new, old)| (new - old).abs() > 0.9 * radius));
        (best, radius) = (next.unwrap_or(best), if is_at_rim { (1.5 * radius).min(0.2) } else { 0.25 * radius });
        if radius < 1e-8 {
            break;
        }
    }
    Ok(best)
}
