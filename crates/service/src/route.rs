//! Routes messages, and explains what routing would do.

use futures_util::future::BoxFuture;
use patchbay_core::error::Result;
use patchbay_core::limits;
use patchbay_core::routing::batch::RoutingResult;
use patchbay_core::routing::message::{Inbound, MessageInput};
use patchbay_store::maintenance::poller::{POLL_INTERVAL, run_periodically};
use patchbay_store::writer::Operation;

use super::{Access, Service, telemetry};

/// More might not fit in a response, and that would be noticed only after the commit.
const MAX_RETURNED_DECISIONS: usize = 100_000;

impl Service {
    /// Returns once the message and everything that follows from it are on disk.
    /// A boxed future is compiled once, in this crate, however its callers are optimized.
    pub fn route(&self, input: MessageInput) -> BoxFuture<'_, Result<RoutingResult>> {
        let message = self.authorize_message(input);
        Box::pin(async move {
            self.access.require_channel()?;
            let result = async { self.write(message?).await }.await;
            telemetry::count(&result);
            result
        })
    }

    /// As one call of [`Self::route`] each. An inner error is an invalid message.
    pub async fn route_all(&self, inputs: Vec<MessageInput>) -> Result<Vec<Result<RoutingResult>>> {
        self.route_batch(inputs, true).await
    }

    /// As [`Self::route_all`]. The results have decisions only if `needs_decisions` is set.
    pub fn route_batch(
        &self,
        inputs: Vec<MessageInput>,
        needs_decisions: bool,
    ) -> BoxFuture<'_, Result<Vec<Result<RoutingResult>>>> {
        Box::pin(self.write_messages(inputs, needs_decisions))
    }

    async fn write_messages(
        &self,
        inputs: Vec<MessageInput>,
        needs_decisions: bool,
    ) -> Result<Vec<Result<RoutingResult>>> {
        self.access.require_channel()?;
        limits::check_limit("inputs", inputs.len(), limits::MAX_BATCH_SIZE, "messages")?;
        let messages = Vec::from_iter(inputs.into_iter().map(|it| self.authorize_message(it)));
        if needs_decisions {
            let topology = self.topology();
            let count = messages.iter().flatten().map(|it| it.estimate_rows(&topology)).sum();
            let unit =
                "decisions in the response; send smaller batches, or do not select `decisions`";
            limits::check_limit("inputs", count, MAX_RETURNED_DECISIONS, unit)?;
        }
        for error in messages.iter().filter_map(|message| message.as_ref().err()) {
            telemetry::count(&Err(error.clone()));
        }
        let record = |mut result: Result<RoutingResult>| {
            telemetry::count(&result);
            if let (Ok(routed), false) = (&mut result, needs_decisions) {
                routed.decisions = Vec::new();
            }
            result
        };
        self.write_valid_and_map(messages.into_iter(), record).await
    }

    pub async fn explain(&self, input: MessageInput) -> Result<RoutingResult> {
        let message = if self.access == Access::Viewer {
            // Without the id, DUPLICATE cannot confirm a guess at a message's text.
            self.validate_message(MessageInput { external_id: None, ..input })?
        } else {
            self.access.require_channel()?;
            self.authorize_message(input)?
        };
        self.store.explain(message).await
    }

    /// Routes the rows that applications insert into `inbound_messages`, until it is dropped.
    pub(super) async fn poll_inbound_rows(&self) {
        let route_pending_rows = || async {
            while let results @ [_, ..] = self.store.route_inbound_rows().await?.as_slice() {
                results.iter().for_each(telemetry::count);
            }
            Ok(())
        };
        run_periodically(POLL_INTERVAL, route_pending_rows).await;
    }

    /// Fails while the write queue is nearly full.
    pub fn check_queue_capacity(&self) -> Result<()> {
        self.store.writer.check_queue_capacity()
    }

    fn authorize_message(&self, input: MessageInput) -> Result<Inbound> {
        let message = self.validate_message(input)?;
        self.access.require_channel_of(&message.chat.platform).map(|()| message)
    }

    fn validate_message(&self, input: MessageInput) -> Result<Inbound> {
        let mut message = input.validate()?;
        self.topology().resolve_letter_case(&mut message);
        Ok(message)
    }
}
