//! Tasks that run on the task of a request, whenever its resolvers can make no more progress.
//! A row loader therefore starts only when all the fields that will join its batch have done so.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::StreamExt;
use futures_util::future::{BoxFuture, poll_fn};
use futures_util::stream::FuturesUnordered;
use futures_util::task::AtomicWaker;

use super::lock;

#[derive(Default)]
pub struct IdleTasks(Mutex<FuturesUnordered<BoxFuture<'static, ()>>>);

impl IdleTasks {
    /// `task` must not call this itself.
    pub fn push(&self, task: BoxFuture<'static, ()>) {
        lock(&self.0).push(task);
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    /// Runs `future`, and the tasks while it waits.
    pub async fn run_beside<T>(&self, future: impl Future<Output = T>) -> T {
        let (mut future, observer) = (pin!(future), Arc::new(WakeObserver::default()));
        let waker = Waker::from(observer.clone());
        poll_fn(|context| {
            observer.waker.register(context.waker());
            observer.is_woken.store(false, Ordering::SeqCst);
            let output = future.as_mut().poll(&mut Context::from_waker(&waker));
            // A future that has woken itself has only yielded, and is polled again at once.
            if output.is_pending() && !observer.is_woken.load(Ordering::SeqCst) {
                let mut tasks = lock(&self.0);
                while let Poll::Ready(Some(())) = tasks.poll_next_unpin(context) {}
            }
            output
        })
        .await
    }
}

#[derive(Default)]
struct WakeObserver {
    is_woken: AtomicBool,
    waker: AtomicWaker,
}

impl Wake for WakeObserver {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::SeqCst);
        self.waker.wake();
    }
}
