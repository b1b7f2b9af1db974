//! Sorting that is compiled once. The standard library's sorts are compiled anew for each comparison, and some sixty of
//! those took a tenth of the build.

use std::cmp::Ordering;

/// The indices below `length`, in a stable order.
fn ranked(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<_> = (0..length).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// The swaps that put items in this `order`: for each place in turn, the place to swap it with.
fn swaps(mut order: Vec<usize>) -> Vec<usize> {
    for place in 0..order.len() {
        let mut source = order[place];
        // An earlier item has been swapped away since.
        while source < place {
            source = order[source];
        }
        order[place] = source;
    }
    order
}

/// Stable sorts for lists whose sorting is no large part of any job.
pub trait Ordered<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Ordered<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = ranked(self.len(), &|a, b| compare(&self[a], &self[b]));
        swaps(order).into_iter().enumerate().for_each(|(place, source)| self.swap(place, source));
    }
}

/// Sorts numbers upward.
pub fn sort(values: &mut [f64]) {
    values.sort_unstable_by(f64::total_cmp);
}

#[cfg(test)]
mod tests {
    use super::Ordered;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        for length in 0..200 {
            let mut own: Vec<_> =
                (0..length).map(|place| (crate::numeric::scatter(place + length) % 17, place)).collect();
            let mut standard = own.clone();
            own.order_by_key(|pair| pair.0);
            standard.sort_by_key(|pair| pair.0);
            assert_eq!(own, standard);
        }
    }
}
