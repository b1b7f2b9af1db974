//! A local linear smoother with tricube weights (Cleveland 1979), without its robustness steps.

use crate::numeric::Extent;

/// The smoother through `points`, or nothing if they are too few or stand at one place.
pub fn smooth(mut points: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    const STEPS: u32 = 30;
    points.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    let columns: Vec<_> = points.chunk_by(|a, b| a[0] == b[0]).collect();
    if points.len() < 8 || columns.len() < 2 {
        return Vec::new();
    }
    if columns.len() < 8 {
        let mean = |column: &[[f64; 2]]| column.iter().map(|point| point[1]).sum::<f64>() / column.len() as f64;
        let replicated = columns.into_iter().filter(|column| column.len() > 1);
        return replicated.map(|column| [column[0][0], mean(column)]).collect();
    }
    let count = points.len();
    let near = (count * if count > 500 { 2 } else { 4 } / 5).max(count.min(25));
    // A few far rows of a large sample would otherwise steer a long stretch of the line.
    let span = Extent { low: points[count / 500][0], high: points[count - 1 - count / 500][0] };
    // A handful of rows would give wiggles that mean nothing.
    let least = span.width() * (6.0 / count as f64).max(0.05);
    let mut first = 0;
    let at = |step: u32| {
        let x = span.along(f64::from(step) / f64::from(STEPS));
        while first + near < count && points[first + near][0] - x < x - points[first][0] {
            first += 1;
        }
        let reach = (x - points[first][0]).max(points[first + near - 1][0] - x).max(least);
        [x, local_line(&points, x, 1.1 * reach)]
    };
    (0..=STEPS).map(at).filter(|point| point[1].is_finite()).collect()
}

/// The height at `x` of the weighted line through the sorted `points` within `reach` of it.
fn local_line(points: &[[f64; 2]], x: f64, reach: f64) -> f64 {
    let [from, to] = [x - reach, x + reach].map(|end| points.partition_point(|point| point[0] < end));
    let [mut total, mut across, mut squares, mut up, mut products] = [0.0; 5];
    for &[at, y] in &points[from..to] {
        let distance = (at - x) / reach;
        let weight = (1.0 - distance.abs().powi(3)).powi(3);
        total += weight;
        across += weight * distance;
        squares += weight * distance * distance;
        up += weight * y;
        products += weight * distance * y;
    }
    let spread = squares - across * across / total;
    let slope = if spread > 1e-6 * total { (products - across * up / total) / spread } else { 0.0 };
    (up - slope * across) / total
}

#[cfg(test)]
mod tests {
    use super::smooth;

    #[test]
    fn a_straight_line_is_kept() {
        let line = smooth((0..40).map(f64::from).map(|x| [x * x, 3.0 - 2.0 * x * x]).collect());
        assert_eq!(line.len(), 31);
        assert!(line.iter().all(|[x, y]| (y - (3.0 - 2.0 * x)).abs() < 1e-8));
    }

    #[test]
    fn replicates_give_their_means() {
        let points = (0..12).map(|row| [f64::from(row % 2), f64::from(row)]).collect();
        assert_eq!(smooth(points), [[0.0, 5.0], [1.0, 6.0]]);
    }
}
