//! What makes a row valid. The database checks much of this again, but in its own words.

use std::mem::take;

use entity::TokenRole;

use crate::error::{Error, Result};
use crate::limits::{self, MAX_METADATA_BYTES, MAX_NAME_BYTES, MAX_TEXT_BYTES};
use crate::routing::address::{self, Address, Addressed, jid};
use crate::routing::notice;
use crate::routing::time_zone::is_known_time_zone;
use crate::routing::topology::*;
use crate::routing::trigger::Trigger;

pub trait Checked: Configuration {
    /// Brings the row into its canonical form, or says what is wrong with it.
    fn check(&mut self, _topology: &Topology) -> Result<()> {
        Ok(())
    }

    /// The row as a message names it.
    fn describe(&self, _topology: &Topology) -> String {
        format!("this {}", Self::NOUN)
    }
}

pub fn check_slug(slug: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if slug.len() > 64
        || !slug.starts_with(plain)
        || !slug.chars().all(|c| plain(c) || "_-".contains(c))
    {
        let rule =
            "use up to 64 lower-case letters, digits, `_` and `-`, starting with a letter or digit";
        return Err(Error::bad_input("slug", rule));
    }
    match slug {
        "global" => Err(Error::bad_input("slug", "`global` is reserved for what all agents share")),
        _ => Ok(()),
    }
}

fn text(field: &str, value: &mut Option<String>, limit: usize) -> Result<()> {
    *value = limits::sanitize_optional_text(field, take(value), limit)?;
    Ok(())
}

fn id(field: &'static str, value: &mut Option<String>) -> Result<()> {
    *value = limits::parse_optional_id(field, value.as_deref())?;
    Ok(())
}

fn positive(field: &'static str, value: Option<i32>) -> Result<()> {
    value.map_or(Ok(()), |number| limits::check_range(field, number, 1..=i32::MAX).map(drop))
}

fn check_time_zone(name: Option<&str>) -> Result<()> {
    name.is_none_or(is_known_time_zone).ok_or_else(|| {
        Error::bad_input("timeZone", "must be an IANA zone, such as `Europe/Berlin`")
    })
}

fn platform(value: &mut Option<String>) -> Result<()> {
    id("channelType", value)?;
    *value = value.as_deref().map(|name| address::platform("channelType", name)).transpose()?;
    Ok(())
}

/// Rules that direct SQL broke may stay as they are, so that the row can still be switched off.
fn trigger_rules(json: &str, stored: Option<&str>) -> Result<()> {
    if stored == Some(json) {
        return Ok(());
    }
    // PostgreSQL's jsonb cannot store it, and no message contains one.
    if Trigger::compile(json)?.written.pattern.as_ref().is_some_and(|it| it.contains('\0')) {
        return Err(Error::bad_input("pattern", "cannot contain a NUL character"));
    }
    Ok(())
}

impl Checked for Settings {
    fn check(&mut self, _: &Topology) -> Result<()> {
        self.global_instructions = limits::sanitize_text(
            "instructions",
            take(&mut self.global_instructions),
            MAX_TEXT_BYTES,
        )?;
        id("timeZone", &mut self.time_zone)?;
        check_time_zone(self.time_zone.as_deref())?;
        for (kind, text) in self.notices.iter_mut().flat_map(|texts| &mut texts.0.0) {
            *text = notice::parse_text(*kind, text)?;
        }
        positive("retentionDays", self.retention_days)?;
        positive("loopGuardLimit", Some(self.loop_guard_limit))?;
        positive("senderWakesPerMinute", self.sender_wakes_per_minute)?;
        positive("chatWakesPerMinute", self.chat_wakes_per_minute)
    }
}

impl Checked for Agent {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        check_slug(&self.slug)?;
        text("name", &mut self.name, MAX_NAME_BYTES)?;
        text("description", &mut self.description, MAX_METADATA_BYTES)?;
        text("instructions", &mut self.instructions, MAX_TEXT_BYTES)?;
        id("model", &mut self.model)?;
        id("tools", &mut self.tool_profile)?;
        let tool_names = [self.tools_allow.to_vec(), self.tools_deny.to_vec()].concat();
        let json_bytes = serde_json::json!(tool_names).to_string().len();
        limits::check_limit("tools", json_bytes, MAX_METADATA_BYTES, "bytes")?;
        if tool_names.iter().any(|name| name.contains('\0')) {
            return Err(Error::bad_input("tools", "a tool's name cannot contain a NUL character"));
        }
        id("escalationMarker", &mut self.escalation_marker)?;
        positive("idleMinutes", self.reset_idle_minutes)?;
        if self.reset_daily_hour.is_some_and(|hour| !(0..24).contains(&hour)) {
            return Err(Error::bad_input("dailyHour", "must be from 0 to 23"));
        }
        check_time_zone(Some(&self.reset_time_zone))?;
        id("timeZone", &mut self.time_zone)?;
        check_time_zone(self.time_zone.as_deref())?;
        match topology.main_agent().filter(|main| self.is_main && main.id != self.id) {
            Some(main) => {
                Err(Error::conflict(format!("`{}` is the main agent already", main.slug)))
            }
            None => Ok(()),
        }
    }

    fn describe(&self, _: &Topology) -> String {
        format!("the agent `{}`", self.slug)
    }
}

impl Checked for Link {
    fn check(&mut self, _: &Topology) -> Result<()> {
        match self.from_agent_group_id == self.to_agent_group_id {
            true => Err(Error::bad_input("to", "an agent cannot be linked to itself")),
            false => Ok(()),
        }
    }
}

impl Checked for Account {
    fn check(&mut self, _: &Topology) -> Result<()> {
        self.channel_type = address::platform("channelType", &self.channel_type)?;
        self.account = address::account(Some(&self.account))?;
        text("name", &mut self.name, MAX_NAME_BYTES)
    }

    fn describe(&self, _: &Topology) -> String {
        format!("the {} account `{}`", self.channel_type, self.account)
    }
}

impl Checked for Chat {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        text("name", &mut self.name, MAX_NAME_BYTES)?;
        text("reason", &mut self.pause_reason, MAX_NAME_BYTES)?;
        positive("senderWakesPerMinute", self.sender_wakes_per_minute)?;
        positive("chatWakesPerMinute", self.chat_wakes_per_minute)?;
        topology.check_no_case_variant(self)?;
        match topology.chat_at(&self.address()).filter(|other| other.address() != self.address()) {
            Some(other) => Err(Error::conflict(format!(
                "`{}` is an alias of `{}`",
                self.address(),
                other.address()
            ))),
            None => Ok(()),
        }
    }

    fn describe(&self, _: &Topology) -> String {
        format!("the chat `{}`", self.address())
    }
}

impl Checked for Alias {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        let address = self.address();
        match topology.chat_at(&address).filter(|chat| chat.address() == address) {
            Some(_) => {
                Err(Error::conflict(format!("`{address}` is a chat of its own; delete that first")))
            }
            None => Ok(()),
        }
    }

    fn describe(&self, _: &Topology) -> String {
        format!("the alias `{}`", self.address())
    }
}

impl Checked for WiringRow {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        id("sessionName", &mut self.session_name)?;
        trigger_rules(
            &self.trigger_rules,
            topology.wirings.get(&self.id).map(|old| old.trigger_rules.as_str()),
        )
    }

    fn describe(&self, topology: &Topology) -> String {
        let ends = topology
            .agents
            .get(&self.agent_group_id)
            .zip(topology.chats.get(&self.messaging_group_id));
        ends.map_or("this wiring".to_owned(), |(agent, chat)| {
            format!("the wiring of `{}` to `{}`", chat.address(), agent.slug)
        })
    }
}

impl Checked for RuleRow {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        platform(&mut self.channel_type)?;
        id("account", &mut self.account)?;
        id("space", &mut self.space)?;
        id("senderRole", &mut self.sender_role)?;
        id("sessionName", &mut self.session_name)?;
        id("sender", &mut self.sender)?;
        if let Some(sender) = &mut self.sender {
            *sender = Address::parse("sender", sender)?.to_string();
        }
        trigger_rules(
            &self.trigger_rules,
            topology.rules.get(&self.id).map(|old| old.trigger_rules.as_str()),
        )
    }
}

impl Checked for Person {
    fn check(&mut self, _: &Topology) -> Result<()> {
        text("name", &mut self.name, MAX_NAME_BYTES)
    }
}

impl Checked for Identity {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        limits::check_limit(
            "identities",
            topology.identities_of(&self.person_id).count() + 1,
            limits::MAX_LIST_LENGTH,
            "identities",
        )
    }

    fn describe(&self, _: &Topology) -> String {
        format!("a person with the identity `{}`", jid(&self.channel_type, &self.platform_id))
    }
}

impl Checked for Token {
    fn check(&mut self, _: &Topology) -> Result<()> {
        self.name = limits::parse_id("name", &self.name)?;
        platform(&mut self.channel_type)?;
        if (self.role == TokenRole::Agent) != self.agent_group_id.is_some() {
            return Err(Error::bad_input(
                "agent",
                "an AGENT token names its agent, and no other token does",
            ));
        }
        if (self.role == TokenRole::Channel) != self.channel_type.is_some() {
            return Err(Error::bad_input(
                "channelType",
                "a CHANNEL token names its platform, and no other token does",
            ));
        }
        Ok(())
    }
}

impl Checked for PolicyRow {
    fn check(&mut self, topology: &Topology) -> Result<()> {
        self.name = limits::parse_id("name", &self.name)?;
        if !(2..=3).contains(&self.min_level) {
            let rule = "must be 2, for separate conversations, or 3, for separate agents";
            return Err(Error::bad_input("minLevel", rule));
        }
        let stored = topology.policies.get(&self.id);
        for (field, json, stored_json) in [
            ("first", &mut self.first_selector, stored.map(|it| &it.first_selector)),
            ("second", &mut self.second_selector, stored.map(|it| &it.second_selector)),
        ] {
            // An equivalent selector from direct SQL stays as it is written.
            let selector = ChatSelector::parse(field, json)?;
            let equivalent =
                stored_json.filter(|it| ChatSelector::parse(field, it).as_ref() == Ok(&selector));
            *json = equivalent.cloned().unwrap_or_else(|| selector.to_json());
        }
        let count = topology.policies.len() + usize::from(stored.is_none());
        limits::check_limit("policies", count, limits::MAX_LIST_LENGTH, "policies")
    }

    fn describe(&self, _: &Topology) -> String {
        format!("the isolation policy `{}`", self.name)
    }
}

impl Checked for Exposure {}
impl Checked for ChatSender {}
impl Checked for Grant {}
