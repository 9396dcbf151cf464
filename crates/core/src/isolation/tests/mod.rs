mod agreement;
mod changes;
mod findings;
mod levels;

use std::sync::Arc;

use entity::SessionMode;

use super::*;
use crate::routing::address::{Address, Addressed, ChatAddress};
use crate::routing::topology::*;

/// Builds a topology without checks, as direct SQL could. Ids are the slugs and addresses.
#[derive(Clone, Default)]
struct TopologyBuilder(Topology);

fn address(chat: &str) -> ChatAddress {
    ChatAddress::parse(chat, None).unwrap()
}

fn agent_shared(name: Option<&str>) -> impl Fn(&mut WiringRow) {
    move |row| {
        (row.session_mode, row.session_name) = (SessionMode::AgentShared, name.map(str::to_owned))
    }
}

fn trigger(json: &str) -> impl Fn(&mut WiringRow) {
    move |row| row.trigger_rules = json.into()
}

impl TopologyBuilder {
    fn put<M: Configuration>(
        &mut self,
        id: &str,
        mut row: M,
        edit: impl FnOnce(&mut M),
    ) -> &mut Self {
        row.stamp(id.to_owned(), Default::default());
        edit(&mut row);
        self.0.put(row.into());
        self
    }

    fn agent(&mut self, slug: &str, edit: impl FnOnce(&mut Agent)) -> &mut Self {
        let known_senders = self.0.agents.get(slug).map(|agent| (**agent).clone());
        self.put(slug, known_senders.unwrap_or_else(|| defaults::agent(slug)), edit)
    }

    fn chat(&mut self, chat: &str, edit: impl FnOnce(&mut Chat)) -> &mut Self {
        let known_senders = self.0.chats.get(chat).map(|chat| (**chat).clone());
        self.put(chat, known_senders.unwrap_or_else(|| defaults::chat(&address(chat))), edit)
    }

    fn add_wiring(
        &mut self,
        agent: &str,
        chat: &str,
        edit: impl FnOnce(&mut WiringRow),
    ) -> &mut Self {
        let row = defaults::wiring(agent, chat);
        self.agent(agent, |_| ()).chat(chat, |_| ()).put(&format!("{agent}@{chat}"), row, edit)
    }

    fn rule(&mut self, id: &str, agent: &str, edit: impl FnOnce(&mut RuleRow)) -> &mut Self {
        self.agent(agent, |_| ()).put(id, defaults::rule(agent), edit)
    }

    fn person(&mut self, identities: &[&str]) -> &mut Self {
        for identity in identities {
            let Address { platform, id } = Address::parse("identity", identity).unwrap();
            self.put(identity, Identity::default(), |row| {
                (row.person_id, row.channel_type, row.platform_id) =
                    (identities[0].into(), platform, id)
            });
        }
        self.put(identities[0], Person::default(), |_| ())
    }

    fn link(&mut self, from: &str, to: &str) -> &mut Self {
        self.put("link", Link::default(), |row| {
            (row.from_agent_group_id, row.to_agent_group_id) = (from.into(), to.into())
        })
    }

    fn row(&self, chat: &str) -> &Arc<Chat> {
        self.0.chats.get(chat).unwrap()
    }

    fn compare(&self, first: &str, second: &str) -> Relation<'_> {
        compare_chats(&self.0, History::empty(), [self.row(first), self.row(second)])
    }

    fn build_index(&self) -> RouteIndex<'_> {
        RouteIndex::new(&self.0, History::empty())
    }

    fn list_finding_kinds(&self) -> Vec<Kind> {
        kinds(&self.build_index().collect_findings())
    }

    /// Returns the message of the only finding, which must have this `kind`.
    #[track_caller]
    fn expect_single_finding(&self, kind: Kind) -> String {
        assert_eq!(self.list_finding_kinds(), [kind]);
        self.build_index().collect_findings()[0].format_message()
    }
}

fn kinds(findings: &[Finding]) -> Vec<Kind> {
    let mut ranked: Vec<_> = findings.iter().collect();
    ranked.sort_by_key(|finding| finding.rank());
    ranked.iter().map(|finding| finding.kind).collect()
}
