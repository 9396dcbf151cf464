//! A stored message under the configuration that decided it, and under the current one.

use async_graphql::{Context, ID, Object, SimpleObject};
use entity::MessageId;

use crate::arguments::number;
use crate::service;
use crate::traffic::routing::RouteResult;
use patchbay_core::error::Result;

pub struct MessageExplanation(MessageId);

/// A stored message, then and now.
#[Object]
impl MessageExplanation {
    /// The wiring or rule behind each decision, as it was. Decisions of an earlier release have none.
    async fn routes(&self, ctx: &Context<'_>) -> Result<Vec<PastRoute>> {
        let routes = service(ctx).list_past_routes(self.0).await?.into_iter().map(|route| {
            let fields = route.fields.into_iter();
            PastRoute {
                agent: route.agent,
                revision: route.revision,
                is_rule: route.is_rule,
                is_deleted: route.is_deleted,
                fields: fields
                    .map(|it| PastField {
                        name: it.name,
                        value: it.before,
                        current_value: it.after,
                    })
                    .collect(),
            }
        });
        Ok(routes.collect())
    }

    /// What routing would do with the same message now. It is null if that depends on text that was
    /// not kept, or that a VIEWER may not read.
    async fn now(&self, ctx: &Context<'_>) -> Result<Option<RouteResult>> {
        Ok(service(ctx).explain_again(self.0).await?.map(Into::into))
    }
}

/// A wiring or routing rule, as it was when it decided about a message.
#[derive(SimpleObject)]
struct PastRoute {
    /// The agent's slug.
    agent: String,
    /// The revision of the decision.
    revision: i64,
    /// Whether it is a routing rule.
    is_rule: bool,
    /// Whether it has been deleted since.
    is_deleted: bool,
    /// Its keys in the topology file, except those that had and have their default.
    fields: Vec<PastField>,
}

/// One key of a past route.
#[derive(SimpleObject)]
struct PastField {
    /// The key.
    name: String,
    /// Its value at the time; null is the default.
    value: Option<String>,
    /// Its value now; null is the default.
    current_value: Option<String>,
}

#[derive(Default)]
pub struct PastMessageQuery;

#[Object]
impl PastMessageQuery {
    /// The routes that decided about a stored chat message, and what they would decide now.
    async fn explain_message(&self, ctx: &Context<'_>, id: ID) -> Result<MessageExplanation> {
        service(ctx).access().require_admin_or_viewer()?;
        number("message", &id).map(MessageExplanation)
    }
}
