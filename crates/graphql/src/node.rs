//! Any object by its id.

use async_graphql::{Context, ID, Interface, Object};

use super::configuration::accounts::ChannelAccount;
use super::configuration::agents::AgentGroup;
use super::configuration::chats::MessagingGroup;
use super::configuration::people::Person;
use super::configuration::rules::RoutingRule;
use super::configuration::tokens::Token;
use super::configuration::wirings::Wiring;
use super::isolation::policies::IsolationPolicy;
use super::service;
use super::traffic::approvals::Approval;
use super::traffic::messages::Message;
use super::traffic::outbox::OutboundMessage;
use super::traffic::schedules::Schedule;
use super::traffic::sessions::Session;
use super::traffic::turns::Turn;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::Addressed;
use patchbay_service::Service;

/// An object that `node` can fetch.
#[derive(Interface)]
#[graphql(field(name = "id", ty = "ID", desc = "Unique among all objects."))]
#[allow(clippy::large_enum_variant, reason = "one exists for the length of one field")]
pub enum Node {
    AgentGroup(AgentGroup),
    MessagingGroup(MessagingGroup),
    ChannelAccount(ChannelAccount),
    Wiring(Wiring),
    RoutingRule(RoutingRule),
    IsolationPolicy(IsolationPolicy),
    Person(Person),
    Token(Token),
    Session(Session),
    Message(Message),
    Turn(Turn),
    OutboundMessage(OutboundMessage),
    Approval(Approval),
    Schedule(Schedule),
}

#[derive(Default)]
pub struct NodeQuery;

#[Object]
impl NodeQuery {
    /// The object with this id; null if there is none that the caller may see.
    async fn node(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Node>> {
        let found = match id.parse() {
            Ok(number) => traffic(service(ctx), number).await,
            Err(_) => configuration(service(ctx), &id),
        };
        found.or_else(
            |error| if matches!(error, Error::Forbidden(_)) { Ok(None) } else { Err(error) },
        )
    }
}

/// Each lookup asks for more rights than the one before, so the first rejection ends the search.
fn configuration(service: &Service, id: &str) -> Result<Option<Node>> {
    let topology = service.topology();
    if let Some(agent) = topology.agents.get(id) {
        return Ok(service.get_agent(&agent.slug)?.map(|agent| AgentGroup(agent).into()));
    }
    if let Some(chat) = topology.chats.get(id) {
        return Ok(service.get_chat(&chat.address())?.map(|chat| MessagingGroup(chat).into()));
    }
    if let Some(wiring) = service.get_wiring(id)? {
        return Ok(Some(Wiring(wiring).into()));
    }
    let topology = service.get_configuration()?;
    if let Some(token) = topology.tokens.get(id) {
        return service.access().require_admin().map(|()| Some(Token(token.clone()).into()));
    }
    Ok((topology.rules.get(id).map(|rule| RoutingRule(rule.clone()).into()))
        .or_else(|| topology.policies.get(id).map(|it| IsolationPolicy(it.clone()).into()))
        .or_else(|| topology.people.get(id).map(|person| Person(person.clone()).into()))
        .or_else(|| {
            topology.accounts.get(id).map(|account| ChannelAccount(account.clone()).into())
        }))
}

async fn traffic(service: &Service, id: i64) -> Result<Option<Node>> {
    if let Some(session) = service.get_session(id.into()).await? {
        return Ok(Some(Session::from(session).into()));
    }
    if let Some(turn) = service.get_turn(id.into()).await? {
        return Ok(Some(Turn::from(turn).into()));
    }
    if let Some(schedule) = service.get_schedule(id.into()).await? {
        return Ok(Some(Schedule(schedule).into()));
    }
    if let Some(reply) = service.get_outbound_message(id.into()).await? {
        return Ok(Some(OutboundMessage(reply).into()));
    }
    if let Some(message) = service.get_message(id.into()).await? {
        return Ok(Some(Message::from(message).into()));
    }
    Ok(service.get_approval(id.into()).await?.map(|approval| Approval(approval).into()))
}
