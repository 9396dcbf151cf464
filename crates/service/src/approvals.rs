//! Unknown senders who wait for approval.

use entity::{ApprovalId, MessagingGroupId, Standing, approval, message};

use super::{AuthorizedListing, Redacted, Service};
use patchbay_core::error::Result;
use patchbay_core::routing::address::{Address, ChatAddress};
use patchbay_core::routing::batch::RoutingResult;
use patchbay_store::repositories::{approvals, lists};

impl Redacted for approval::Model {}

impl Service {
    pub fn list_approvals(
        &self,
        chat_id: Option<MessagingGroupId>,
        search: Option<&str>,
        range: lists::TimeRange,
    ) -> Result<AuthorizedListing<approval::Model>> {
        self.access.require_admin_or_viewer().map(|()| {
            AuthorizedListing(lists::approvals(self.get_backend(), chat_id, search, range))
        })
    }

    pub async fn get_approval(&self, id: ApprovalId) -> Result<Option<approval::Model>> {
        self.access.require_admin_or_viewer()?;
        self.read(id).await
    }

    pub fn list_held_messages(
        &self,
        approval: &approval::Model,
    ) -> AuthorizedListing<message::Model> {
        AuthorizedListing(lists::held_messages(approval.id))
    }

    /// Returns what became of each held message that was routed.
    pub async fn resolve_approval(
        &self,
        id: ApprovalId,
        standing: Standing,
    ) -> Result<Vec<RoutingResult>> {
        self.access.require_admin()?;
        self.transact(move |tx| Box::pin(approvals::resolve_approval(tx, id, standing))).await
    }

    /// Also answers the sender's approval in that chat, if one waits. Returns the chat's id.
    pub async fn set_standing(
        &self,
        chat: ChatAddress,
        sender: Address,
        standing: Option<Standing>,
    ) -> Result<MessagingGroupId> {
        self.access.require_admin()?;
        let done = self.transact(move |tx| {
            Box::pin(async move {
                let chat_id = tx.topology.chat(&chat)?.id.clone();
                approvals::set_standing(tx, &chat_id, &sender, standing).await.map(|_| chat_id)
            })
        });
        done.await
    }
}
