//! Finds wirings by text in their chat, their agent or their session name.

use std::sync::Arc;

use super::chats;
use crate::arguments::Search;
use patchbay_core::routing::topology::{Agent, Id, QuickSet, Topology, Wiring};

pub struct WiringSearch {
    text: Search,
    topology: Arc<Topology>,
    /// The chats and agents that hold the text, where they were read beforehand.
    found: Option<[QuickSet<Id>; 2]>,
}

impl WiringSearch {
    /// For a search `through_all` wirings, one pass over the chats and agents is quicker than
    /// looking up those of each wiring.
    pub fn new(text: Search, topology: Arc<Topology>, through_all: bool) -> Self {
        let found = through_all.then(|| {
            let chats = topology.chats.iter().filter(|chat| chats::is_found(chat, &text));
            let agents = topology.agents.iter().filter(|agent| is_found(agent, &text));
            [
                chats.map(|chat| Id::of(&chat.id)).collect(),
                agents.map(|agent| Id::of(&agent.id)).collect(),
            ]
        });
        Self { text, topology, found }
    }

    pub fn finds(&self, wiring: &Wiring) -> bool {
        let Self { text, topology, found } = self;
        let at_either_end = match found {
            Some([chats, agents]) => chats.contains(&wiring.chat) || agents.contains(&wiring.agent),
            None => {
                topology.chats.at(wiring.chat).is_some_and(|chat| chats::is_found(chat, text))
                    || topology.agents.at(wiring.agent).is_some_and(|agent| is_found(agent, text))
            }
        };
        at_either_end || text.finds([wiring.session_name.as_deref()])
    }
}

fn is_found(agent: &Agent, text: &Search) -> bool {
    text.finds([agent.slug.as_str()])
}
