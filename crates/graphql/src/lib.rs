//! The GraphQL API: a thin edge over [`patchbay_service`].
//!
//! async-graphql allocates and copies, for every field of an object, the future of that object's
//! largest resolver. So resolvers of frequent objects box their large futures.

// The merged root types nest once for each of their parts.
#![recursion_limit = "256"]

mod arguments;
pub mod configuration;
mod connection;
mod connectors;
mod enums;
mod failed_events;
mod guard;
pub mod isolation;
mod node;
mod ordering;
mod request;
mod search;
mod subscriptions;
mod supervised_agents;
pub mod traffic;

use async_graphql::{Context, MergedObject, Schema};

pub use self::guard::list_estimated_fields;
pub use self::request::{Api, Executed, Prepared};
use patchbay_service::Service;

/// Everything that can be read.
#[derive(Default, MergedObject)]
pub struct Query(
    node::NodeQuery,
    configuration::tokens::TokenQuery,
    configuration::settings::SettingsQuery,
    configuration::agents::AgentQuery,
    configuration::chats::ChatQuery,
    configuration::accounts::AccountQuery,
    configuration::wirings::WiringQuery,
    configuration::rules::RuleQuery,
    configuration::triggers::TriggerQuery,
    configuration::people::PersonQuery,
    configuration::audit::AuditQuery,
    configuration::document::DocumentQuery,
    IsolationQuery,
    configuration::revisions::RevisionQuery,
    traffic::routing::RoutingQuery,
    traffic::messages::MessageQuery,
    traffic::sessions::SessionQuery,
    traffic::turns::TurnQuery,
    traffic::outbox::OutboxQuery,
    traffic::approvals::ApprovalQuery,
    traffic::activity::ActivityQuery,
    traffic::statistics::StatisticsQuery,
    subscriptions::EventQuery,
    connectors::ConnectorQuery,
    failed_events::FailedEventQuery,
    traffic::schedules::ScheduleQuery,
    traffic::erasure::ErasureQuery,
    AgentRuntimeQuery,
);

#[derive(Default, MergedObject)]
struct AgentRuntimeQuery(
    traffic::tool_approvals::ToolApprovalQuery,
    supervised_agents::SupervisedAgentQuery,
    configuration::budgets::BudgetQuery,
);

#[derive(Default, MergedObject)]
struct AgentRuntimeMutation(
    traffic::tool_approvals::ToolApprovalMutation,
    configuration::budgets::BudgetMutation,
);

#[derive(Default, MergedObject)]
struct IsolationQuery(
    isolation::findings::FindingQuery,
    isolation::sharing::SharingQuery,
    isolation::previews::PreviewQuery,
    isolation::policies::PolicyQuery,
    isolation::past_messages::PastMessageQuery,
);

/// Everything that can be done. A mutation answers once its change is on disk.
#[derive(Default, MergedObject)]
pub struct Mutation(
    traffic::sessions::SessionMutation,
    traffic::approvals::ApprovalMutation,
    traffic::erasure::ErasureMutation,
    traffic::schedules::ScheduleMutation,
    configuration::settings::SettingsMutation,
    configuration::agent_edits::AgentMutation,
    configuration::chat_edits::ChatMutation,
    configuration::accounts::AccountMutation,
    configuration::wirings::WiringMutation,
    configuration::upserts::UpsertMutation,
    configuration::rules::RuleMutation,
    configuration::people::PersonMutation,
    configuration::tokens::TokenMutation,
    isolation::changes::ChangeMutation,
    isolation::policies::PolicyMutation,
    configuration::revisions::RevisionMutation,
    connectors::ConnectorMutation,
    failed_events::FailedEventMutation,
    configuration::document::DocumentMutation,
    AgentRuntimeMutation,
    // async-graphql looks for a field from the last member backward, so the busiest come last.
    traffic::drafts::DraftMutation,
    traffic::sending::SendingMutation,
    traffic::work::WorkMutation,
    traffic::routing::RoutingMutation,
);

pub type PatchbaySchema = Schema<Query, Mutation, subscriptions::Events>;

pub fn schema() -> PatchbaySchema {
    Schema::build(Query::default(), Mutation::default(), subscriptions::Events)
        .data(isolation::wiring_level::create_history_loader())
        .extension(guard::ResponseSizeLimit)
        .limit_recursive_depth(guard::MAX_DEPTH)
        .finish()
}

/// The service of the request's caller.
fn service<'a>(ctx: &Context<'a>) -> &'a Service {
    ctx.data_unchecked()
}
