//! A bounded cache of what a platform returned about its users and channels.

use std::time::{Duration, Instant};

use quick_cache::sync::Cache;

const CAPACITY: usize = 10_000;

pub struct TtlCache<T>(Cache<String, (Instant, T)>);

impl<T: Clone> Default for TtlCache<T> {
    fn default() -> Self {
        Self(Cache::new(CAPACITY))
    }
}

impl<T: Clone> TtlCache<T> {
    pub fn get(&self, id: &str) -> Option<T> {
        self.0.get(id).filter(|(expiry, _)| Instant::now() < *expiry).map(|(_, value)| value)
    }

    /// Returns `value`.
    pub fn insert(&self, id: &str, value: T, ttl: Duration) -> T {
        self.0.insert(id.to_owned(), (Instant::now() + ttl, value.clone()));
        value
    }
}
