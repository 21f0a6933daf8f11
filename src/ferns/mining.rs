//! Draws a uniform sample from the false alarms of a scan, whatever order and threads they come in.
//!
//! Each window gets a random key from its identity, and those with the smallest keys are kept.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::random::hash;

pub struct Reservoir<T> {
    items: Mutex<BTreeMap<u64, T>>,
    capacity: usize,
    /// Keys from here up can no longer be kept.
    bar: AtomicU64,
}

impl<T> Reservoir<T> {
    pub fn new(capacity: usize) -> Self {
        Self { items: Mutex::default(), capacity, bar: u64::MAX.into() }
    }

    /// `make` runs only if the item may be kept, and can still decline.
    pub fn offer(&self, identity: &[u64], make: impl FnOnce() -> Option<T>) {
        let key = hash(identity);
        if key < self.bar.load(Ordering::Relaxed)
            && let Some(item) = make()
        {
            let mut items = self.items.lock().expect("nothing panics while holding it");
            items.insert(key, item);
            if items.len() > self.capacity
                && let Some((largest, _)) = items.pop_last()
            {
                self.bar.fetch_min(largest, Ordering::Relaxed);
            }
        }
    }

    /// The sample, and the share of all acceptable items that it is.
    pub fn finish(self) -> (Vec<T>, f64) {
        let items = self.items.into_inner().expect("nothing panics while holding it");
        (items.into_values().collect(), self.bar.into_inner() as f64 / u64::MAX as f64)
    }
}
