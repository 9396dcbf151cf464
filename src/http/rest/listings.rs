//! Channel accounts, admitted senders and the audit log.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{RefreshedCaller, RestResult, time};
use patchbay_core::document::{self, Document};
use patchbay_core::error::Error;
use patchbay_core::limits;
use patchbay_core::routing::address::DEFAULT_ACCOUNT;
use patchbay_core::routing::trigger::TriggerRules;
use patchbay_store::repositories::lists::{AuditFilter, PageRequest};

/// An account needs no row of its own, so those that only chats name are listed too.
pub async fn list_channels(RefreshedCaller(service): RefreshedCaller) -> RestResult {
    let topology = service.get_configuration()?;
    let rows = topology.accounts.iter().map(|row| (&row.channel_type, &row.account));
    let used = topology.chats.iter().map(|chat| (&chat.channel_type, &chat.account));
    let accounts =
        rows.chain(used).collect::<BTreeSet<_>>().into_iter().map(|(platform, account)| {
            let row = topology.account(platform, account);
            json!({
                "channelType": platform,
                "account": account,
                "name": row.and_then(|row| row.name.as_ref()),
                "classification": row.and_then(|row| row.classification).unwrap_or_default(),
            })
        });
    Ok(Json(accounts.collect()))
}

/// Every way in which a sender becomes known, one entry for each sender and scope.
pub async fn list_allowed_senders(RefreshedCaller(service): RefreshedCaller) -> RestResult {
    let topology = service.get_configuration()?;
    let Document { chats, rules, people, .. } = document::export(&topology);
    let mut entries = Vec::new();
    let mut admit = |senders: &[String], place: Value| {
        entries.extend(senders.iter().map(|sender| {
            let mut entry = place.clone();
            entry["sender"] = sender.as_str().into();
            entry
        }));
    };
    for person in people.into_iter().filter(|person| person.blocked.is_none()) {
        for grant in person.roles {
            admit(
                &person.identities,
                json!({ "by": "role", "role": grant.role, "agent": grant.agent }),
            );
        }
    }
    for chat in chats {
        let account = chat.account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
        let place = |by, agent: Option<&str>| json!({ "by": by, "chat": chat.chat, "account": account, "agent": agent });
        admit(&chat.admitted_senders, place("approval", None));
        for (agent, wiring) in chat.wirings {
            admit(&list_named_senders(None, wiring.trigger_rules), place("wiring", Some(&agent)));
        }
    }
    for rule in rules {
        admit(
            &list_named_senders(rule.sender, rule.trigger_rules),
            json!({ "by": "rule", "agent": rule.agent }),
        );
    }
    Ok(Json(entries.into()))
}

/// The senders that a wiring or a rule names, and does not exclude.
fn list_named_senders(sender: Option<String>, rules: Option<TriggerRules>) -> Vec<String> {
    let TriggerRules { include_senders, exclude_senders, .. } = rules.unwrap_or_default();
    let excluded: BTreeSet<_> = exclude_senders.into_iter().flatten().collect();
    let named = sender.into_iter().chain(include_senders.into_iter().flatten());
    named.filter(|sender| !excluded.contains(sender)).collect()
}

#[derive(Deserialize)]
pub struct Paging {
    limit: Option<i32>,
    /// The `revision` of the last entry seen.
    before: Option<i64>,
}

/// Newest first.
pub async fn list_audit_entries(
    RefreshedCaller(service): RefreshedCaller,
    paging: Result<Query<Paging>, QueryRejection>,
) -> RestResult {
    let Query(paging) =
        paging.map_err(|rejection| Error::bad_input("query", rejection.body_text()))?;
    let request = PageRequest {
        size: limits::resolve_page_size("limit", paging.limit)?,
        after: paging.before.map(Into::into),
    };
    let page =
        service.load_page(&service.list_audit_entries(AuditFilter::default())?, &request).await?;
    let row = |json: Option<String>| serde_json::from_str::<Value>(&json?).ok();
    let entries = page.items.into_iter().map(|entry| {
        json!({
            "revision": entry.revision,
            "changedAt": time(entry.changed_at),
            "actor": entry.actor,
            "table": entry.table_name,
            "rowId": entry.row_id,
            "before": row(entry.old_row),
            "after": row(entry.new_row),
        })
    });
    Ok(Json(entries.collect()))
}
