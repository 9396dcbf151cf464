//! A subscription's listing, which follows the configuration.

use futures_util::future::BoxFuture;
use patchbay_core::error::{Error, Result};
use tokio::sync::Mutex;

use super::{AuthorizedListing, Redacted, Service};

type Resolve<M> =
    Box<dyn Fn(Service) -> BoxFuture<'static, Result<AuthorizedListing<M>>> + Send + Sync>;

/// A filter's aliases, and the chats and agents that its search finds, can change at any revision.
pub struct LiveListing<M: Redacted> {
    resolve: Resolve<M>,
    /// With the revision for which it was resolved.
    current: Mutex<(i64, AuthorizedListing<M>)>,
}

impl<M: Redacted> LiveListing<M> {
    /// Calls `resolve` with a copy of `filter`, now and after each change to the configuration.
    pub async fn new<Filter, Output>(
        service: &Service,
        filter: Filter,
        resolve: fn(Service, Filter) -> Output,
    ) -> Result<Self>
    where
        Filter: Clone + Send + Sync + 'static,
        Output: Future<Output = Result<AuthorizedListing<M>>> + Send + 'static,
    {
        let resolve: Resolve<M> =
            Box::new(move |service| Box::pin(resolve(service, filter.clone())));
        let revision = service.topology().revision;
        let listing = resolve(service.clone()).await?;
        Ok(Self { resolve, current: Mutex::new((revision, listing)) })
    }

    pub(super) async fn get_current(&self, service: &Service) -> Result<AuthorizedListing<M>> {
        let mut current = self.current.lock().await;
        let revision = service.topology().revision;
        if current.0 != revision {
            match (self.resolve)(service.clone()).await {
                Ok(listing) => current.1 = listing,
                // The filter names a row that has been deleted, whose id still applies.
                Err(Error::NotFound { .. }) => {}
                Err(error) => return Err(error),
            }
            current.0 = revision;
        }
        Ok(current.1.clone())
    }
}
