//! Queued work of any type, behind one trait.

use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use patchbay_core::error::{Error, Result};
use tokio::sync::oneshot;

use super::{Actor, Operation, Tx};

const LARGE_BATCH_THRESHOLD: usize = 100;

pub trait Jobs: Any + Send {
    /// Whether it needs a transaction to itself.
    fn is_exclusive(&self) -> bool;
    fn item_count(&self) -> usize;
    /// Takes over the jobs of `other`, and returns `true`, if they are of the same kind.
    fn merge(&mut self, other: &mut dyn Jobs) -> bool;
    fn perform<'a>(&'a mut self, tx: &'a mut Tx) -> BoxFuture<'a, Result<()>>;
    /// Sends the callers their outputs, or the error in `commit_result`.
    fn respond(self: Box<Self>, commit_result: Result<()>);
    /// Returns one element for each caller that is worth retrying after `error`.
    fn split(self: Box<Self>, error: Error) -> Vec<Box<dyn Jobs>>;

    /// Whether it may change thousands of pages.
    fn may_be_large(&self) -> bool {
        self.is_exclusive() || self.item_count() >= LARGE_BATCH_THRESHOLD
    }
}

type Outputs<O> = Result<Vec<Result<<O as Operation>::Output>>>;

struct Job<O: Operation> {
    actor: Actor,
    items: Arc<Vec<O>>,
    outputs: Outputs<O>,
    sender: oneshot::Sender<Outputs<O>>,
}

/// The items of one [`Operation`], from any number of callers.
pub struct BatchedJobs<O: Operation>(Vec<Job<O>>);

impl<O: Operation> BatchedJobs<O> {
    pub fn new(actor: Actor, items: Arc<Vec<O>>, sender: oneshot::Sender<Outputs<O>>) -> Self {
        Self(vec![Job { actor, items, outputs: Ok(Vec::new()), sender }])
    }
}

impl<O: Operation> Jobs for BatchedJobs<O> {
    fn is_exclusive(&self) -> bool {
        false
    }

    fn item_count(&self) -> usize {
        self.0.iter().map(|job| job.items.len()).sum()
    }

    fn merge(&mut self, other: &mut dyn Jobs) -> bool {
        let other = (other as &mut dyn Any).downcast_mut::<Self>();
        other.map(|other| self.0.append(&mut other.0)).is_some()
    }

    fn perform<'a>(&'a mut self, tx: &'a mut Tx) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for job in &mut self.0 {
                job.outputs = job.actor.verify(&tx.topology).map(|()| Vec::new());
            }
            let authorized = self.0.iter().filter(|job| job.outputs.is_ok());
            let items: Vec<_> = authorized.flat_map(|job| &*job.items).collect();
            let mut outputs = O::perform(tx, &items).await?.into_iter();
            for job in &mut self.0 {
                if let Ok(job_outputs) = &mut job.outputs {
                    job_outputs.extend(outputs.by_ref().take(job.items.len()));
                }
            }
            Ok(())
        })
    }

    fn respond(self: Box<Self>, commit_result: Result<()>) {
        for job in self.0 {
            // If the caller has disconnected, its write is still committed.
            let _ = job.sender.send(commit_result.clone().and(job.outputs));
        }
    }

    fn split(self: Box<Self>, _: Error) -> Vec<Box<dyn Jobs>> {
        self.0.into_iter().map(|job| Box::new(Self(vec![job])) as _).collect()
    }
}

type Work<T> = Box<dyn for<'a> FnOnce(&'a mut Tx) -> BoxFuture<'a, Result<T>> + Send>;

/// A closure that runs in a transaction of its own.
pub struct ExclusiveJob<T> {
    actor: Actor,
    work: Option<Work<T>>,
    output: Option<T>,
    sender: oneshot::Sender<Result<T>>,
}

impl<T> ExclusiveJob<T> {
    pub fn new(actor: Actor, work: Work<T>, sender: oneshot::Sender<Result<T>>) -> Self {
        Self { actor, work: Some(work), output: None, sender }
    }
}

impl<T: Send + 'static> Jobs for ExclusiveJob<T> {
    fn is_exclusive(&self) -> bool {
        true
    }

    fn item_count(&self) -> usize {
        1
    }

    fn merge(&mut self, _: &mut dyn Jobs) -> bool {
        false
    }

    fn perform<'a>(&'a mut self, tx: &'a mut Tx) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.actor.verify(&tx.topology)?;
            tx.actor = self.actor.name.clone();
            let work = self.work.take().ok_or_else(|| Error::internal("job ran twice"))?;
            self.output = Some(work(tx).await?);
            Ok(())
        })
    }

    fn respond(self: Box<Self>, commit_result: Result<()>) {
        let Self { output, sender, .. } = *self;
        let take_output = |()| output.ok_or_else(|| Error::internal("job has no output"));
        let _ = sender.send(commit_result.and_then(take_output));
    }

    /// It was alone in its transaction, so `error` is its own.
    fn split(self: Box<Self>, error: Error) -> Vec<Box<dyn Jobs>> {
        self.respond(Err(error));
        Vec::new()
    }
}
