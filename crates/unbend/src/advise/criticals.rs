//! The F that is significant for each alarm and pair of degrees of freedom.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::data::threads::lock;
use crate::numeric::distributions::f_critical;

/// The searches of all the folds and groups share these, since each takes as long to find as many fits.
#[derive(Default)]
pub struct Criticals(Mutex<HashMap<(u64, usize, usize), f64>>);

impl Criticals {
    pub fn at(&self, alarm: f64, added: usize, left: usize) -> f64 {
        let key = (alarm.to_bits(), added, left);
        let known = lock(&self.0).get(&key).copied();
        known.unwrap_or_else(|| {
            let critical = f_critical(alarm, added as f64, left as f64);
            *lock(&self.0).entry(key).or_insert(critical)
        })
    }
}
