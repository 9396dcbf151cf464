//! A concurrency limit of which no caller can take more than a share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::lock;

/// A caller waits for its own share first, so it has at most that many entries in the common queue.
pub struct FairLimiter {
    total: Arc<Semaphore>,
    limit_per_caller: usize,
    shares: Mutex<HashMap<Arc<str>, Weak<Semaphore>>>,
}

pub struct FairPermit {
    _share: OwnedSemaphorePermit,
    _total: OwnedSemaphorePermit,
}

impl FairLimiter {
    pub fn new(total_limit: usize, limit_per_caller: usize) -> Self {
        let total = Arc::new(Semaphore::new(total_limit));
        Self { total, limit_per_caller, shares: Mutex::default() }
    }

    pub async fn acquire(&self, caller_id: &Arc<str>) -> FairPermit {
        let expectation = "the semaphores are never closed";
        FairPermit {
            _share: self.get_share(caller_id).acquire_owned().await.expect(expectation),
            _total: self.total.clone().acquire_owned().await.expect(expectation),
        }
    }

    fn get_share(&self, caller_id: &Arc<str>) -> Arc<Semaphore> {
        let mut shares = lock(&self.shares);
        shares.get(caller_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            shares.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(self.limit_per_caller));
            shares.insert(caller_id.clone(), Arc::downgrade(&share));
            share
        })
    }
}
