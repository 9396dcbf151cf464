//! Isolation policies.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use entity::{IsolationPolicyId, PolicySide};

use crate::arguments::{Search, Time, set, time};
use crate::configuration::edited;
use crate::connection::{Connection, connection};
use crate::enums::Classification;
use crate::ordering::{ConfigurationOrder, TimeRangeInput, is_created_within};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::isolation::policy::find_violation;
use patchbay_core::routing::topology::{self, Policy, PolicyRow, Selection, defaults};

/// Selects the chats, known or not, that satisfy every field that is set. With none, it selects all.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "ChatSelectorInput")]
pub struct ChatSelector {
    /// Up to 1,000 addresses, on `account` or else on the default account.
    chats: Option<Vec<String>>,
    /// The platform.
    channel_type: Option<String>,
    /// The bot.
    account: Option<String>,
    /// Exactly this classification.
    classification: Option<Classification>,
    /// Whether the chat's agent accepts unknown senders there.
    is_open: Option<bool>,
}

impl ChatSelector {
    fn new(selector: &topology::ChatSelector) -> Self {
        let topology::ChatSelector { chats, channel_type, account, classification, is_open } =
            selector.clone();
        Self {
            chats,
            channel_type,
            account,
            classification: classification.map(Into::into),
            is_open,
        }
    }

    fn into_json(self) -> String {
        let Self { chats, channel_type, account, classification, is_open } = self;
        let classification = classification.map(Into::into);
        topology::ChatSelector { chats, channel_type, account, classification, is_open }.to_json()
    }
}

pub struct IsolationPolicy(pub Arc<Policy>);

/// Keeps every chat of `first` isolated from every other chat of `second`, for every sender.
#[Object]
impl IsolationPolicy {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Its unique name.
    async fn name(&self) -> &str {
        &self.0.name
    }

    /// One set of chats.
    async fn first(&self) -> ChatSelector {
        ChatSelector::new(self.0.get_selector(PolicySide::First))
    }

    /// The other set of chats.
    async fn second(&self) -> ChatSelector {
        ChatSelector::new(self.0.get_selector(PolicySide::Second))
    }

    /// 2 for separate conversations, or 3 for separate agents.
    async fn min_level(&self) -> i32 {
        self.0.min_level
    }

    /// Why a selector that direct SQL wrote is invalid. Such a selector selects every chat.
    async fn error(&self) -> Option<String> {
        self.0.error.as_ref().map(ToString::to_string)
    }

    /// Describes a violation that direct SQL has caused. Routing disables the newer route of it.
    async fn violation(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        let id = self.0.id.clone();
        let find = move |draft: Draft| {
            Ok(draft.policies.get(&id).and_then(|it| find_violation(&draft, it)))
        };
        service(ctx).analyze_draft(find).await
    }

    /// Rises with every change; pass it as `expectedVersion` to reject a stale edit.
    async fn version(&self) -> i64 {
        self.0.version
    }

    /// When it was created. Only messages since then count against it.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of isolation policies.
    IsolationPolicyConnection(IsolationPolicy)
}

/// Narrows a list of isolation policies.
#[derive(Default, InputObject)]
struct IsolationPolicyFilter {
    /// Text in the name or a selector.
    search: Option<String>,
    #[graphql(flatten)]
    range: TimeRangeInput,
}

/// A new isolation policy.
#[derive(InputObject)]
pub struct CreateIsolationPolicyInput {
    /// A unique name, which errors and explanations show.
    name: String,
    /// One set of chats.
    first: ChatSelector,
    /// The other set of chats. The two may overlap.
    second: ChatSelector,
    /// 2 for separate conversations, or 3, the default, for separate agents.
    min_level: Option<i32>,
}

impl CreateIsolationPolicyInput {
    pub fn apply(self, draft: &mut Draft) -> Result<IsolationPolicyId> {
        draft.create(PolicyRow {
            name: self.name,
            first_selector: self.first.into_json(),
            second_selector: self.second.into_json(),
            min_level: self.min_level.unwrap_or(defaults::POLICY_LEVEL),
            ..Default::default()
        })
    }
}

/// An omitted field stays as it is, and a selector is replaced as a whole.
#[derive(InputObject)]
pub struct UpdateIsolationPolicyInput {
    /// Its name.
    name: Option<String>,
    /// One set of chats.
    first: Option<ChatSelector>,
    /// The other set of chats.
    second: Option<ChatSelector>,
    /// 2 for separate conversations, or 3 for separate agents.
    min_level: Option<i32>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    expected_version: Option<i64>,
}

impl UpdateIsolationPolicyInput {
    pub fn apply(self, draft: &mut Draft, id: &str) -> Result<()> {
        draft.update(id, self.expected_version, |row: &mut PolicyRow| {
            set(&mut row.name, self.name);
            set(&mut row.first_selector, self.first.map(ChatSelector::into_json));
            set(&mut row.second_selector, self.second.map(ChatSelector::into_json));
            set(&mut row.min_level, self.min_level);
            Ok(())
        })
    }
}

#[derive(Default)]
pub struct PolicyQuery;

#[Object]
impl PolicyQuery {
    /// The isolation policy with this name.
    async fn isolation_policy(
        &self,
        ctx: &Context<'_>,
        name: String,
    ) -> Result<Option<IsolationPolicy>> {
        Ok(service(ctx).get_configuration()?.find_policy(&name).cloned().map(IsolationPolicy))
    }

    /// Isolation policies, by name. There are at most 100.
    async fn isolation_policies(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<IsolationPolicyFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<IsolationPolicyConnection> {
        let filter = filter.unwrap_or_default();
        let policies = Selection::from(service(ctx).get_configuration()?.policies.all())
            .keep(Search::new(filter.search.as_deref())?, |row, search| {
                search.finds(
                    [&row.name, &row.first_selector, &row.second_selector].map(String::as_str),
                )
            })
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(policies, first, after, order_by, IsolationPolicy)
            .map(IsolationPolicyConnection)
    }
}

#[derive(Default)]
pub struct PolicyMutation;

#[Object]
impl PolicyMutation {
    /// Creates an isolation policy. The result is POLICY_VIOLATION if the configuration violates it.
    async fn create_isolation_policy(
        &self,
        ctx: &Context<'_>,
        input: CreateIsolationPolicyInput,
    ) -> Result<IsolationPolicy> {
        edited::<PolicyRow>(ctx, |draft| input.apply(draft)).await.map(IsolationPolicy)
    }

    /// Changes an isolation policy. What its agents have already received still counts.
    async fn update_isolation_policy(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: UpdateIsolationPolicyInput,
    ) -> Result<IsolationPolicy> {
        let edit = |draft: &mut Draft| input.apply(draft, &id).map(|()| id.0.into());
        edited::<PolicyRow>(ctx, edit).await.map(IsolationPolicy)
    }

    /// Deletes an isolation policy.
    async fn delete_isolation_policy(
        &self,
        ctx: &Context<'_>,
        id: ID,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete::<PolicyRow>(&id, expected_version).map(|()| id))
            .await
    }
}
