//! The changes that can be previewed, or made together. Each takes the arguments of the mutation of its name.

use async_graphql::{Context, ID, InputObject, Object, OneofObject};

use super::policies::{CreateIsolationPolicyInput, UpdateIsolationPolicyInput};
use super::sharing::ChatInput;
use crate::configuration::accounts::*;
use crate::configuration::agent_edits::*;
use crate::configuration::chat_edits::*;
use crate::configuration::people::{IdentityLinkChange, RoleChange, UpdatePersonInput};
use crate::configuration::rules::*;
use crate::configuration::settings::UpdateSettingsInput;
use crate::configuration::wirings::*;
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::limits;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::topology::{PolicyRow, RuleRow, WiringRow};

/// One change, as the mutation of the same name would make it. Set exactly one field.
#[derive(OneofObject)]
pub enum ChangeInput {
    /// Creates an agent.
    CreateAgentGroup(CreateAgentGroupInput),
    /// Changes an agent.
    UpdateAgentGroup(AgentGroupChange),
    /// Deletes the agent with this slug, as with `cascade`.
    DeleteAgentGroup(String),
    /// Lets one agent put questions to another.
    LinkAgents(LinkChange),
    /// Removes a link.
    UnlinkAgents(LinkChange),
    /// Creates a chat.
    CreateMessagingGroup(CreateMessagingGroupInput),
    /// Changes a chat.
    UpdateMessagingGroup(MessagingGroupChange),
    /// Deletes a chat, as with `cascade`.
    DeleteMessagingGroup(ChatInput),
    /// Wires a chat to an agent.
    CreateWiring(CreateWiringInput),
    /// Changes a wiring.
    UpdateWiring(WiringChange),
    /// Deletes the wiring with this id.
    DeleteWiring(ID),
    /// Creates a routing rule.
    CreateRoutingRule(CreateRoutingRuleInput),
    /// Changes a routing rule.
    UpdateRoutingRule(RoutingRuleChange),
    /// Deletes the routing rule with this id.
    DeleteRoutingRule(ID),
    /// Creates a channel account.
    CreateChannelAccount(CreateChannelAccountInput),
    /// Changes a channel account.
    UpdateChannelAccount(ChannelAccountChange),
    /// Deletes the channel account with this id.
    DeleteChannelAccount(ID),
    /// Pauses a chat.
    PauseChat(PauseChange),
    /// Ends the pause of a chat.
    ResumeChat(ChatInput),
    /// Adds a second address to a chat.
    AddChatAlias(AliasChange),
    /// Removes the alias that has this address.
    RemoveChatAlias(ChatInput),
    /// Admits or blocks a sender in one chat. Their held messages still wait for `approveSender`.
    SetChatSender(ChatSenderChange),
    /// Grants a role.
    GrantRole(RoleChange),
    /// Revokes a role.
    RevokeRole(RoleChange),
    /// Makes identities one person.
    LinkIdentities(IdentityLinkChange),
    /// Takes this identity from its person.
    UnlinkIdentity(String),
    /// Changes the person who has an identity, and creates one if there is none.
    UpdatePerson(PersonChange),
    /// Deletes the person with this id.
    DeletePerson(ID),
    /// Changes the installation's settings.
    UpdateSettings(UpdateSettingsInput),
    /// Creates an isolation policy.
    CreateIsolationPolicy(CreateIsolationPolicyInput),
    /// Changes an isolation policy.
    UpdateIsolationPolicy(IsolationPolicyChange),
    /// Deletes the isolation policy with this id.
    DeleteIsolationPolicy(ID),
}

/// The arguments of `updateAgentGroup`.
#[derive(InputObject)]
pub struct AgentGroupChange {
    /// The agent's slug.
    slug: String,
    /// What changes.
    input: UpdateAgentGroupInput,
}

/// The arguments of `linkAgents` and `unlinkAgents`.
#[derive(InputObject)]
pub struct LinkChange {
    /// The slug of the agent that asks.
    from: String,
    /// The slug of the agent that is asked.
    to: String,
}

/// The arguments of `updateMessagingGroup`.
#[derive(InputObject)]
pub struct MessagingGroupChange {
    /// The chat's address.
    chat: String,
    /// Its account; by default `default`.
    account: Option<String>,
    /// What changes.
    input: UpdateMessagingGroupInput,
}

/// A person, and what changes about them.
#[derive(InputObject)]
pub struct PersonChange {
    /// One of their identities.
    identity: String,
    /// What changes.
    input: UpdatePersonInput,
}

macro_rules! changes_by_id {
    ($($(#[$doc:meta])* $name:ident($input:ty);)+) => {$(
        $(#[$doc])*
        #[derive(InputObject)]
        pub struct $name {
            /// The row's id.
            id: ID,
            /// What changes.
            input: $input,
        }
    )+};
}

changes_by_id! {
    /// The arguments of `updateWiring`.
    WiringChange(UpdateWiringInput);
    /// The arguments of `updateRoutingRule`.
    RoutingRuleChange(UpdateRoutingRuleInput);
    /// The arguments of `updateChannelAccount`.
    ChannelAccountChange(UpdateChannelAccountInput);
    /// The arguments of `updateIsolationPolicy`.
    IsolationPolicyChange(UpdateIsolationPolicyInput);
}

impl ChangeInput {
    pub fn apply(self, draft: &mut Draft) -> Result<()> {
        match self {
            Self::CreateAgentGroup(input) => input.apply(draft).map(drop),
            Self::UpdateAgentGroup(change) => change.input.apply(draft, &change.slug).map(drop),
            Self::DeleteAgentGroup(slug) => {
                let id = draft.agent(&slug)?.id.clone();
                draft.delete_agent(&id, None, true)
            }
            Self::LinkAgents(link) => set_link(draft, &link.from, &link.to, true).map(drop),
            Self::UnlinkAgents(link) => set_link(draft, &link.from, &link.to, false).map(drop),
            Self::CreateMessagingGroup(input) => input.apply(draft).map(drop),
            Self::UpdateMessagingGroup(MessagingGroupChange { chat, account, input }) => {
                let id = ChatInput { chat, account }.id(draft)?;
                input.apply(draft, &id)
            }
            Self::DeleteMessagingGroup(named) => {
                let id = named.id(draft)?;
                draft.delete_chat(&id, None, true)
            }
            Self::CreateWiring(input) => input.apply(draft).map(drop),
            Self::UpdateWiring(change) => change.input.apply(draft, &change.id),
            Self::DeleteWiring(id) => draft.delete::<WiringRow>(&id, None),
            Self::CreateRoutingRule(input) => input.apply(draft).map(drop),
            Self::UpdateRoutingRule(change) => change.input.apply(draft, &change.id),
            Self::DeleteRoutingRule(id) => draft.delete::<RuleRow>(&id, None),
            Self::CreateChannelAccount(input) => input.apply(draft).map(drop),
            Self::UpdateChannelAccount(change) => change.input.apply(draft, &change.id),
            Self::DeleteChannelAccount(id) => draft.delete_account(&id, None),
            Self::PauseChat(change) => change.apply(draft).map(drop),
            Self::ResumeChat(named) => {
                let id = named.id(draft)?;
                draft.resume(&id)
            }
            Self::AddChatAlias(change) => change.apply(draft).map(drop),
            Self::RemoveChatAlias(alias) => {
                remove_alias(draft, &alias.chat, alias.account.as_deref()).map(drop)
            }
            Self::SetChatSender(change) => change.apply(draft),
            Self::GrantRole(change) => change.grant(draft).map(drop),
            Self::RevokeRole(change) => change.revoke(draft).map(drop),
            Self::LinkIdentities(change) => change.apply(draft).map(drop),
            Self::UnlinkIdentity(identity) => {
                draft.unlink_identity(&Address::parse("identity", &identity)?).map(drop)
            }
            Self::UpdatePerson(change) => {
                let id = draft.ensure_person(&Address::parse("identity", &change.identity)?)?;
                change.input.apply(draft, &id)
            }
            Self::DeletePerson(id) => draft.delete_person(&id, None),
            Self::UpdateSettings(input) => input.into_edit()(draft),
            Self::CreateIsolationPolicy(input) => input.apply(draft).map(drop),
            Self::UpdateIsolationPolicy(change) => change.input.apply(draft, &change.id),
            Self::DeleteIsolationPolicy(id) => draft.delete::<PolicyRow>(&id, None),
        }
    }
}

pub fn apply_all(changes: Vec<ChangeInput>, draft: &mut Draft) -> Result<usize> {
    let count = changes.len();
    limits::check_limit("changes", count, limits::MAX_BATCH_SIZE, "changes")?;
    changes.into_iter().try_for_each(|change| change.apply(draft)).map(|()| count)
}

#[derive(Default)]
pub struct ChangeMutation;

#[Object]
impl ChangeMutation {
    /// Makes the changes that `previewChanges` shows: all of them or none. Returns how many.
    async fn apply_changes(
        &self,
        ctx: &Context<'_>,
        changes: Vec<ChangeInput>,
        #[graphql(
            desc = "The preview's `fingerprint`. The result is CONFLICT if an edit or a session has changed what the preview reported."
        )]
        expected_fingerprint: Option<String>,
    ) -> Result<usize> {
        let edit = |draft: &mut Draft| apply_all(changes, draft);
        match expected_fingerprint {
            Some(fingerprint) => service(ctx).edit_as_previewed(fingerprint, edit).await,
            None => service(ctx).edit(edit).await,
        }
    }
}
