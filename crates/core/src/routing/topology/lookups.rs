//! The questions that are put to a topology. Each follows an index of `entries`.

use std::sync::{Arc, LazyLock};

use entity::{Classification, Role, Standing, Timestamp};

use super::entries::*;
use super::key::{Id, Key};
use super::table::Range;
use super::tables::Topology;
use super::{QuickSet, defaults};
use crate::error::{Error, Result};
use crate::routing::address::{Address, ChatAddress};

pub fn is_paused(chat: &Chat, now: Timestamp) -> bool {
    chat.paused && chat.paused_until.is_none_or(|until| until > now)
}

/// Agents.
impl Topology {
    pub fn settings(&self) -> &Settings {
        static DEFAULTS: LazyLock<Settings> = LazyLock::new(defaults::settings);
        self.settings_rows.iter().next().map_or(&DEFAULTS, Arc::as_ref)
    }

    pub fn agent_named(&self, slug: &str) -> Option<&Arc<Agent>> {
        self.agents.find(0, &[slug])
    }

    /// As [`Self::agent_named`], for an agent that must exist.
    pub fn agent(&self, slug: &str) -> Result<&Arc<Agent>> {
        self.agent_named(slug).ok_or_else(|| Error::not_found("agent", slug))
    }

    /// Returns the agent that a foreign key refers to.
    pub fn require_agent(&self, id: &str) -> Result<&Arc<Agent>> {
        self.agents.get(id).ok_or_else(|| Error::not_found("agent", id))
    }

    pub fn main_agent(&self) -> Option<&Arc<Agent>> {
        self.agents.under(1, &["main"]).rows().next()
    }

    /// The global instructions, a blank line, then the agent's own.
    pub fn merged_instructions(&self, agent: &Agent) -> String {
        let parts =
            [&self.settings().global_instructions, agent.instructions.as_deref().unwrap_or("")];
        parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    pub fn link(&self, from_agent_id: &str, to_agent_id: &str) -> Option<&Arc<Link>> {
        self.links.find(0, &[from_agent_id, to_agent_id])
    }

    pub fn links_from(&self, agent_id: &str) -> impl Iterator<Item = &Arc<Link>> + use<'_> {
        self.links.under(0, &[agent_id]).rows()
    }

    pub fn links_to(&self, agent_id: &str) -> impl Iterator<Item = &Arc<Link>> + use<'_> {
        self.links.under(1, &[agent_id]).rows()
    }

    /// `subject` is an agent's id, a chat's id or a sender, and is empty for the scope's default.
    pub fn find_budget(
        &self,
        scope: entity::BudgetScope,
        subject: &str,
        period: entity::BudgetPeriod,
    ) -> Option<&Arc<Budget>> {
        self.budgets.find(0, &[scope.as_str(), subject, period.as_str()])
    }

    pub fn list_budgets_of(
        &self,
        scope: entity::BudgetScope,
        subject: &str,
    ) -> impl Iterator<Item = &Arc<Budget>> + use<'_> {
        self.budgets.under(0, &[scope.as_str(), subject]).rows()
    }

    pub fn token_with_hash(&self, hash: &str) -> Option<&Arc<Token>> {
        self.tokens.find(1, &[hash])
    }
}

/// Chats.
impl Topology {
    pub fn account(&self, platform: &str, account: &str) -> Option<&Arc<Account>> {
        self.accounts.find(0, &[platform, account])
    }

    /// The chat that has this address, as its own or as an alias.
    pub fn chat_at(&self, address: &ChatAddress) -> Option<&Arc<Chat>> {
        let own = self.chats.find(0, &[&address.platform, &address.account, &address.id]);
        own.or_else(|| self.find_chats_ignoring_case(address).next())
            .or_else(|| self.chats.get(&self.alias_at(address)?.messaging_group_id))
    }

    pub fn chats_on(&self, platform: &str) -> impl Iterator<Item = &Arc<Chat>> + use<'_> {
        self.chats.under(0, &[platform]).rows()
    }

    /// As [`Self::chat_at`], for a chat that must exist.
    pub fn chat(&self, address: &ChatAddress) -> Result<&Arc<Chat>> {
        self.chat_at(address).ok_or_else(|| Error::not_found("chat", address))
    }

    pub fn alias_at(&self, address: &ChatAddress) -> Option<&Arc<Alias>> {
        let exact = self.aliases.find(0, &[&address.platform, &address.account, &address.id]);
        exact.or_else(|| self.find_aliases_ignoring_case(address).next())
    }

    pub fn aliases_of(&self, chat_id: &str) -> impl Iterator<Item = &Arc<Alias>> + use<'_> {
        self.aliases.under(1, &[chat_id]).rows()
    }

    /// The chat's own level, else its account's, else public.
    pub fn classification(&self, chat: &Chat) -> Classification {
        chat.classification.unwrap_or_else(|| self.account_level(&chat.channel_type, &chat.account))
    }

    pub fn classification_at(&self, address: &ChatAddress) -> Classification {
        let own = self.chat_at(address).map(|chat| self.classification(chat));
        own.unwrap_or_else(|| self.account_level(&address.platform, &address.account))
    }

    fn account_level(&self, platform: &str, account: &str) -> Classification {
        self.account(platform, account)
            .and_then(|account| account.classification)
            .unwrap_or_default()
    }

    pub fn senders_of(&self, chat_id: &str) -> Range<'_, ChatSender> {
        self.chat_senders.under(0, &[chat_id])
    }

    pub fn chat_sender(&self, chat_id: &str, sender: &Address) -> Option<&Arc<ChatSender>> {
        self.chat_senders.find(0, &[chat_id, &sender.platform, &sender.id])
    }

    /// The standing of one person's identities in a chat. A block outweighs an admission.
    pub fn standing(&self, chat_id: &str, identities: &[Address]) -> Option<Standing> {
        identities
            .iter()
            .filter_map(|one| self.chat_sender(chat_id, one))
            .map(|row| row.standing)
            .max()
    }
}

/// Wirings and routing rules.
impl Topology {
    pub fn wiring_between(&self, agent_id: &str, chat_id: &str) -> Option<&Arc<Wiring>> {
        self.wirings.find_key(0, &Key::new(&[Id::of(chat_id), Id::of(agent_id)], &[]))
    }

    pub fn wirings_by_id(&self) -> Range<'_, Wiring> {
        self.wirings.under(2, &[])
    }

    pub fn chat_wirings(&self, chat_id: &str) -> Range<'_, Wiring> {
        self.wirings.under_key(0, Key::new(&[Id::of(chat_id)], &[]))
    }

    pub fn agent_wirings(&self, agent_id: &str) -> Range<'_, Wiring> {
        self.wirings.under_key(1, Key::new(&[Id::of(agent_id)], &[]))
    }

    /// The agent-shared wirings that meet in one session.
    pub fn joint_wirings(&self, agent_id: &str, name: Option<&str>) -> Range<'_, Wiring> {
        self.wirings.under_key(3, Key::new(&[Id::of(agent_id)], &[name.unwrap_or("")]))
    }

    pub fn wirings_of_chat(&self, chat_id: &str) -> impl Iterator<Item = &Arc<Wiring>> + use<'_> {
        self.chat_wirings(chat_id).rows()
    }

    pub fn is_wired(&self, chat_id: &str) -> bool {
        self.wirings_of_chat(chat_id).next().is_some()
    }

    /// For a pass over all chats, which this serves far better than a lookup for each.
    pub fn wired_chats(&self) -> QuickSet<Id> {
        self.wirings_by_id().rows().map(|wiring| wiring.chat).collect()
    }

    pub fn agent_rules(&self, agent_id: &str) -> Range<'_, Rule> {
        self.rules.under(1, &[agent_id])
    }

    /// The rules whose narrowest field is `field`, best first. A space is found in any letter case.
    pub fn rules_under(&self, field: RuleField) -> impl Iterator<Item = &Arc<Rule>> + use<'_> {
        match field {
            RuleField::Space(space) => {
                self.rules.under(2, &RuleField::Space(&space.to_ascii_lowercase()).parts()).rows()
            }
            field => self.rules.under(2, &field.parts()).rows(),
        }
    }

    /// Whether a bot could wake an agent here, so that the loop guard has work.
    pub fn accepts_bots(&self, chat_id: &str) -> bool {
        let by_wirings =
            self.wirings_of_chat(chat_id).map(|wiring| allows_bots(&wiring.trigger)).max();
        by_wirings.unwrap_or_else(|| self.rules.under(3, &["bots"]).rows().next().is_some())
    }
}

/// People.
impl Topology {
    pub fn identity(&self, address: &Address) -> Option<&Arc<Identity>> {
        self.identities.find(0, &[&address.platform, &address.id])
    }

    pub fn person_of(&self, address: &Address) -> Option<&Arc<Person>> {
        self.people.get(&self.identity(address)?.person_id)
    }

    pub fn identities_of(&self, person_id: &str) -> impl Iterator<Item = &Arc<Identity>> + use<'_> {
        self.identities.under(1, &[person_id]).rows()
    }

    pub fn addresses_of(&self, person_id: &str) -> Vec<Address> {
        self.identities_of(person_id)
            .map(|row| Address::new(&row.channel_type, &row.platform_id))
            .collect()
    }

    /// This identity and those linked to it, sorted.
    pub fn linked(&self, address: &Address) -> Vec<Address> {
        self.identity(address)
            .map_or_else(|| vec![address.clone()], |row| self.addresses_of(&row.person_id))
    }

    pub fn grants_of(&self, person_id: &str) -> impl Iterator<Item = &Arc<Grant>> + use<'_> {
        self.grants.under(0, &[person_id]).rows()
    }

    pub fn grant(
        &self,
        person_id: &str,
        agent_id: Option<&str>,
        role: Role,
    ) -> Option<&Arc<Grant>> {
        self.grants.find(0, &[person_id, agent_id.unwrap_or(""), role.as_str()])
    }

    pub fn grants_on(&self, agent_id: &str) -> impl Iterator<Item = &Arc<Grant>> + use<'_> {
        self.grants.under(1, &[agent_id]).rows()
    }

    /// The roles that this identity's person has with the agent, global ones included.
    pub fn roles_with<'a>(
        &'a self,
        address: &Address,
        agent_id: &'a str,
    ) -> impl Iterator<Item = Role> + use<'a> {
        let grants = self.identity(address).into_iter().flat_map(move |identity| {
            ["", agent_id]
                .into_iter()
                .flat_map(|scope| self.grants.under(0, &[&identity.person_id, scope]).rows())
        });
        grants.map(|grant| grant.role)
    }
}
