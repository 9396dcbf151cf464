//! Lists the changes in a draft, using the key names of the file.

use std::collections::HashSet;

use entity::Standing;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::conditions::Conditions;
use super::export::{self, get_agent_slug};
use crate::draft::{self, Draft};
use crate::routing::address::{Addressed, jid};
use crate::routing::digest;
use crate::routing::topology::{Row, TableName, Topology};

#[derive(Debug, Serialize)]
pub struct Change {
    pub existed: bool,
    pub remains: bool,
    /// Such as `agent` or `wiring`.
    pub kind: &'static str,
    pub name: String,
    pub fields: Vec<Field>,
}

/// One key that differs. A side that has the default is `None`.
#[derive(Debug, Serialize)]
pub struct Field {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// One change for each row that the draft touched.
pub fn plan(draft: &Draft) -> Vec<Change> {
    let mut seen = HashSet::new();
    let rows = draft.changes().iter().map(|change| match change {
        draft::Change::Insert(row) | draft::Change::Delete(row) => row,
        draft::Change::Update { after, .. } => after,
    });
    // A new person's name lists their identities already.
    let is_implied = |row: &Row| match row {
        Row::Identity(identity) => {
            draft.base().people.get(&identity.person_id).is_none()
                && draft.base().identities.get(&identity.id).is_none()
        }
        _ => false,
    };
    let changes = rows.filter(|row| seen.insert(row.id()) && !is_implied(row)).filter_map(|row| {
        let [before, after] = [&**draft.base(), &**draft]
            .map(|topology| describe_row(topology, row.table(), row.id()));
        let RowDescription { kind, name, .. } = after.as_ref().or(before.as_ref())?;
        let fields = match &after {
            Some(after) => diff_fields(before.as_ref().map(|item| &item.fields), &after.fields),
            None => Vec::new(),
        };
        let (existed, remains) = (before.is_some(), after.is_some());
        Some(Change { existed, remains, kind, name: name.clone(), fields })
    });
    changes.collect()
}

/// Identifies a plan, so that a caller can require the plan that it was shown.
pub fn digest(changes: &[Change]) -> String {
    digest::text(&[&serde_json::to_string(changes).expect("a plan is serializable")])
}

/// Describes those of `rows` that grant access to a sender or an agent.
pub fn list_access_rows(topology: &Topology, rows: &[Row]) -> Vec<String> {
    let names = rows.iter().filter_map(|row| {
        let to = match row {
            Row::Rule(rule) => format!(" -> {}", get_agent_slug(topology, &rule.agent_group_id)),
            Row::Wiring(_) | Row::Grant(_) | Row::Link(_) => String::new(),
            Row::ChatSender(sender) if sender.standing == Standing::Admitted => String::new(),
            _ => return None,
        };
        let RowDescription { kind, name, .. } = describe_row(topology, row.table(), row.id())?;
        Some(format!("{kind} {name}{to}"))
    });
    names.collect()
}

/// Returns a phrase such as "the agent `wren`". `topology` must contain `row`.
pub fn name_row(topology: &Topology, row: &Row) -> String {
    match describe_row(topology, row.table(), row.id()) {
        Some(RowDescription { kind, name, .. }) if name.is_empty() => format!("the {kind}"),
        Some(RowDescription { kind, name, .. }) => format!("the {kind} `{name}`"),
        None => format!("the row `{}` of `{}`", row.id(), row.table().as_str()),
    }
}

/// Lists the keys of one row that are not defaults in `before` or in `after`.
pub fn list_fields(before: &Topology, after: &Topology, table: TableName, id: &str) -> Vec<Field> {
    let [before, after] = [before, after].map(|topology| {
        let RowDescription { name, mut fields, .. } = describe_row(topology, table, id)?;
        fields.extend((table == TableName::Rule).then(|| ("conditions".to_owned(), name.into())));
        fields.sort_keys();
        Some(fields)
    });
    pair_fields(before.as_ref(), &after.unwrap_or_default())
}

struct RowDescription {
    kind: &'static str,
    name: String,
    fields: Map<String, Value>,
}

fn describe_row(topology: &Topology, table: TableName, id: &str) -> Option<RowDescription> {
    let chat = |id| topology.chats.get(id).map(|chat| chat.address());
    let person = |id| {
        let identities = topology.addresses_of(id);
        identities.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    let (kind, name, fields, in_name): (_, _, _, &[&str]) = match table {
        TableName::Settings => {
            ("settings", String::new(), json!(export::export_settings(topology.settings())), &[])
        }
        TableName::Agent => {
            let row = topology.agents.get(id)?;
            ("agent", row.slug.clone(), json!(export::export_agent(row)), &[])
        }
        TableName::Link => {
            let row = topology.links.get(id)?;
            let ends = [&row.from_agent_group_id, &row.to_agent_group_id];
            ("link", ends.map(|end| get_agent_slug(topology, end)).join(" -> "), Value::Null, &[])
        }
        TableName::Account => {
            let row = topology.accounts.get(id)?;
            let name = format!("{} {}", row.channel_type, row.account);
            ("account", name, json!(export::export_account(row)), &["channelType", "account"])
        }
        TableName::Chat => {
            let row = topology.chats.get(id)?;
            let mut fields = json!(export::export_chat(row));
            fields["paused"] = json!(row.paused.then_some(true));
            ("chat", row.address().to_string(), fields, &["chat", "account"])
        }
        TableName::Alias => {
            let row = topology.aliases.get(id)?;
            let of = chat(&row.messaging_group_id)?.to_string();
            ("alias", row.address().to_string(), json!({ "of": of }), &[])
        }
        TableName::ChatSender => {
            let row = topology.chat_senders.get(id)?;
            let sender = jid(&row.channel_type, &row.platform_id);
            let name = format!("{sender} in {}", chat(&row.messaging_group_id)?);
            ("sender", name, json!({ "standing": row.standing }), &[])
        }
        TableName::Wiring => {
            let row = topology.wirings.get(id)?;
            let agent = get_agent_slug(topology, &row.agent_group_id);
            let name = format!("{} -> {agent}", chat(&row.messaging_group_id)?);
            ("wiring", name, json!(export::export_wiring(row)), &[])
        }
        TableName::Rule => {
            let row = topology.rules.get(id)?;
            let named = &["channelType", "account", "space", "senderRole", "sender", "isGroup"];
            (
                "rule",
                Conditions::of_row(row).to_string(),
                json!(export::export_rule(topology, row)),
                named,
            )
        }
        TableName::Person => {
            let row = topology.people.get(id)?;
            let fields = json!({ "name": row.name, "blocked": row.blocked.then_some(true) });
            ("person", person(id), fields, &[])
        }
        TableName::Identity => {
            let row = topology.identities.get(id)?;
            let name = jid(&row.channel_type, &row.platform_id);
            ("identity", name, json!({ "person": person(&row.person_id) }), &[])
        }
        TableName::Grant => {
            let row = topology.grants.get(id)?;
            let of = row.agent_group_id.as_ref().map(|id| get_agent_slug(topology, id));
            let of = of.as_deref().unwrap_or("every agent");
            ("role", format!("{} of {of}: {}", row.role, person(&row.person_id)), Value::Null, &[])
        }
        TableName::Policy => {
            let row = topology.policies.get(id)?;
            ("policy", row.name.clone(), json!(export::export_policy(row)), &[])
        }
        TableName::Budget => {
            let entry = export::export_budget(topology, topology.budgets.get(id)?);
            let name = format!("{} per {}", export::name_budget(&entry), entry.period);
            let fields = json!({ "maxTokens": entry.max_tokens, "maxCostUsd": entry.max_cost_usd });
            ("budget", name, fields, &[])
        }
        TableName::Exposure => return None,
        TableName::Token => ("token", topology.tokens.get(id)?.name.clone(), Value::Null, &[]),
    };
    let mut fields: Map<_, _> =
        flatten_fields(fields).filter(|(key, _)| !in_name.contains(&key.as_str())).collect();
    fields.sort_keys();
    Some(RowDescription { kind, name, fields })
}

/// Moves the keys of `triggerRules`, `tools` and `reset` to the top level.
fn flatten_fields(fields: Value) -> impl Iterator<Item = (String, Value)> {
    let Value::Object(fields) = fields else { return Vec::new().into_iter() };
    let flat = fields.into_iter().flat_map(|(key, value)| match value {
        Value::Null => Vec::new(),
        Value::Object(inner) if key == "triggerRules" => inner.into_iter().collect(),
        Value::Object(inner) => {
            inner.into_iter().map(|(name, value)| (format!("{key}.{name}"), value)).collect()
        }
        value => vec![(key, value)],
    });
    flat.collect::<Vec<_>>().into_iter()
}

fn diff_fields(before: Option<&Map<String, Value>>, after: &Map<String, Value>) -> Vec<Field> {
    pair_fields(before, after).into_iter().filter(|field| field.before != field.after).collect()
}

fn pair_fields(before: Option<&Map<String, Value>>, after: &Map<String, Value>) -> Vec<Field> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let cleared = before.into_iter().flat_map(Map::keys).filter(|key| !after.contains_key(*key));
    let fields = after.keys().chain(cleared).map(|key| Field {
        name: key.clone(),
        before: before.and_then(|before| before.get(key)).map(text),
        after: after.get(key).map(text),
    });
    fields.collect()
}
