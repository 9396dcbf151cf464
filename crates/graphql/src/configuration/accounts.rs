//! Channel accounts.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object};
use entity::ChannelAccountId;

use super::edited;
use crate::arguments::{Search, Time, platform, set_or_clear, time};
use crate::connection::{Connection, connection};
use crate::enums::Classification;
use crate::ordering::{ConfigurationOrder, TimeRangeInput, is_created_within};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::address;
use patchbay_core::routing::topology::{Account, Selection, Topology};

pub struct ChannelAccount(pub Arc<Account>);

/// One bot on one platform. A chat needs no account row; one gives its chats a default level.
#[Object]
impl ChannelAccount {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Its platform.
    async fn channel_type(&self) -> &str {
        &self.0.channel_type
    }

    /// Its name in addresses.
    async fn account(&self) -> &str {
        &self.0.account
    }

    /// Its name for people.
    async fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// The level of its chats that set none.
    async fn classification(&self) -> Option<Classification> {
        self.0.classification.map(Into::into)
    }

    /// Rises with every change; pass it as `expectedVersion` to reject a stale edit.
    async fn version(&self) -> i64 {
        self.0.version
    }

    /// When it was created.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of channel accounts.
    ChannelAccountConnection(ChannelAccount)
}

/// Narrows a list of channel accounts.
#[derive(Default, InputObject)]
pub struct ChannelAccountFilter {
    /// Text in the platform, account or name.
    pub search: Option<String>,
    /// Its platform.
    pub channel_type: Option<String>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

/// A new channel account.
#[derive(InputObject)]
pub struct CreateChannelAccountInput {
    /// Its platform.
    pub channel_type: String,
    /// By default `default`.
    pub account: Option<String>,
    /// Its name for people.
    pub name: Option<String>,
    /// The level of its chats that set none.
    pub classification: Option<Classification>,
}

/// An omitted field stays as it is; null clears it.
#[derive(InputObject)]
pub struct UpdateChannelAccountInput {
    /// Its name for people.
    pub name: MaybeUndefined<String>,
    /// The level of its chats that set none.
    pub classification: MaybeUndefined<Classification>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl CreateChannelAccountInput {
    pub fn apply(self, draft: &mut Draft) -> Result<ChannelAccountId> {
        let (account, classification) =
            (self.account.unwrap_or_default(), self.classification.map(Into::into));
        draft.create(Account {
            channel_type: self.channel_type,
            account,
            name: self.name,
            classification,
            ..Default::default()
        })
    }
}

impl UpdateChannelAccountInput {
    pub fn apply(self, draft: &mut Draft, id: &str) -> Result<()> {
        draft.update(id, self.expected_version, |account: &mut Account| {
            set_or_clear(&mut account.name, self.name);
            set_or_clear(&mut account.classification, self.classification);
            Ok(())
        })
    }
}

fn find(
    topology: &Topology,
    platform: &str,
    account: Option<&str>,
) -> Result<Option<Arc<Account>>> {
    Ok(topology
        .account(&address::platform("channelType", platform)?, &address::account(account)?)
        .cloned())
}

#[derive(Default)]
pub struct AccountQuery;

#[Object]
impl AccountQuery {
    /// One channel account.
    async fn channel_account(
        &self,
        ctx: &Context<'_>,
        channel_type: String,
        account: Option<String>,
    ) -> Result<Option<ChannelAccount>> {
        Ok(find(&*service(ctx).get_configuration()?, &channel_type, account.as_deref())?
            .map(ChannelAccount))
    }

    /// Channel accounts, by platform.
    async fn channel_accounts(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<ChannelAccountFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<ChannelAccountConnection> {
        let filter = filter.unwrap_or_default();
        let accounts = Selection::from(service(ctx).get_configuration()?.accounts.all())
            .keep(platform(filter.channel_type.as_deref())?, |row, platform| {
                row.channel_type == *platform
            })
            .keep(Search::new(filter.search.as_deref())?, |row, search| {
                search.finds([
                    Some(row.channel_type.as_str()),
                    Some(&row.account),
                    row.name.as_deref(),
                ])
            })
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(accounts, first, after, order_by, ChannelAccount)
            .map(ChannelAccountConnection)
    }
}

#[derive(Default)]
pub struct AccountMutation;

#[Object]
impl AccountMutation {
    /// Creates a channel account.
    async fn create_channel_account(
        &self,
        ctx: &Context<'_>,
        input: CreateChannelAccountInput,
    ) -> Result<ChannelAccount> {
        edited::<Account>(ctx, |draft| input.apply(draft)).await.map(ChannelAccount)
    }

    /// Changes a channel account.
    async fn update_channel_account(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: UpdateChannelAccountInput,
    ) -> Result<ChannelAccount> {
        edited::<Account>(ctx, |draft| input.apply(draft, &id).map(|()| id.0.into()))
            .await
            .map(ChannelAccount)
    }

    /// Deletes a channel account. Its chats stay, and keep the level that they had from it.
    async fn delete_channel_account(
        &self,
        ctx: &Context<'_>,
        id: ID,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete_account(&id, expected_version).map(|()| id))
            .await
    }
}
