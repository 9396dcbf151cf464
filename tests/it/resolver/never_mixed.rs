//! No sequence of messages and edits mixes agents, chats, threads or people in one session.

use std::collections::{BTreeSet, HashMap};

use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const CHATS: [&str; 5] = ["irc:g", "irc:g:t", "mail:g", "irc:dm", "mail:dm"];
const IDENTITIES: [&str; 4] = ["irc:a", "irc:b", "mail:a", "mail:b"];
const MODES: [&str; 4] = ["SHARED", "PER_THREAD", "AGENT_SHARED", "PER_PERSON"];

/// What the test believes, from the edits that it made alone.
#[derive(Default)]
struct Model {
    /// By chat and agent: the wiring's id, mode and session name.
    wirings: HashMap<(&'static str, &'static str), (String, &'static str, &'static str)>,
    person: HashMap<String, usize>,
    /// By session: the place that it serves, and whose words it holds.
    sessions: HashMap<String, (String, BTreeSet<String>)>,
    closed: BTreeSet<String>,
}

impl Model {
    fn check(&mut self, message: &Value, decision: &Value) {
        let (chat, agent) = (as_string(&message["chat"]), as_string(&decision["agent"]));
        let wiring = self.wirings.iter().find(|(ends, _)| **ends == (&*chat, &*agent));
        let (mode, name) = wiring.map_or(("PER_PERSON", ""), |(_, (_, mode, name))| (*mode, *name));
        let sender = message["sender"].as_str().filter(|_| mode == "PER_PERSON");
        let place = match mode {
            "AGENT_SHARED" => json!([agent, "joint", name]),
            "PER_THREAD" => json!([agent, "thread", chat, message["threadId"]]),
            _ if sender.is_none() => json!([agent, "chat", chat]),
            _ if chat.ends_with(":dm") => json!([agent, "person"]),
            _ => json!([agent, "person", chat]),
        };
        let id = as_string(&decision["sessionId"]);
        assert!(!self.closed.contains(&id), "{id} was reset");
        assert_eq!(decision["sessionCreated"], !self.sessions.contains_key(&id));
        let (served, speakers) =
            self.sessions.entry(id).or_insert((place.to_string(), BTreeSet::new()));
        assert_eq!(*served, place.to_string());
        speakers.extend(sender.map(|id| format!("{}:{id}", chat.split_once(':').unwrap().0)));
        let people: BTreeSet<_> = speakers.iter().map(|identity| self.person[identity]).collect();
        assert!(people.len() <= 1, "{speakers:?} are not one person");
    }

    async fn edit(&mut self, app: &TestApp, random: &mut StdRng, step: usize) {
        let mut pick = |options: &[&'static str]| *options.choose(random).unwrap();
        let (chat, agent) = (pick(&CHATS), pick(&["wren", "moss"]));
        let (mode, name) = (pick(&MODES), pick(&["", "ops"]));
        let (one, other) = (pick(&IDENTITIES), pick(&IDENTITIES));
        match pick(&["wire", "wire", "unwire", "link", "unlink", "reset"]) {
            "wire" => {
                let fields = json!({ "sessionMode": mode, "sessionName": name });
                let id = match self.wirings.remove(&(chat, agent)) {
                    Some((id, ..)) => {
                        app.update_wiring(&id, fields).await;
                        id
                    }
                    None => app.create_wiring(agent, chat, fields).await,
                };
                self.wirings.insert((chat, agent), (id, mode, name));
            }
            "unwire" => {
                if let Some((id, ..)) = self.wirings.remove(&(chat, agent)) {
                    app.db
                        .sql(&format!("DELETE FROM messaging_group_agents WHERE id = '{id}'"))
                        .await;
                }
            }
            "link" => {
                app.link_identities(&[one, other]).await;
                let (from, into) = (self.person[one], self.person[other]);
                self.person
                    .values_mut()
                    .filter(|person| **person == from)
                    .for_each(|person| *person = into);
            }
            "unlink"
                if self.person.values().filter(|person| **person == self.person[one]).count()
                    > 1 =>
            {
                if step.is_multiple_of(2) {
                    app.execute_with_id(one, "mutation { unlinkIdentity(identity: $id) { id } }")
                        .await;
                } else {
                    let address = "channel_type || ':' || platform_id";
                    app.db.sql(&format!("DELETE FROM identities WHERE {address} = '{one}'")).await;
                }
                self.person.insert(one.to_owned(), IDENTITIES.len() + step);
            }
            _ => {
                if let Some(id) = self.sessions.keys().max() {
                    app.execute_with_id(&**id, "mutation { resetSession(id: $id) { id } }").await;
                    self.closed.insert(id.clone());
                }
            }
        }
    }
}

#[tokio::test]
async fn a_session_serves_one_agent_and_one_place() {
    for seed in 0..3 {
        let (app, mut random) = (TestApp::new().await, StdRng::seed_from_u64(seed));
        app.create_rule("wren", json!({ "sessionMode": "PER_PERSON" })).await;
        for chat in CHATS {
            app.create_chat(chat, json!({ "isGroup": !chat.ends_with(":dm") })).await;
        }
        let person = IDENTITIES.map(str::to_owned).into_iter().zip(0..).collect();
        let mut model = Model { person, ..Model::default() };
        for step in 0..50 {
            println!("seed {seed}, step {step}");
            model.edit(&app, &mut random, step).await;
            let message = |_| {
                json!({
                    "chat": CHATS.choose(&mut random),
                    "text": "x",
                    "sender": ([None, Some("a"), Some("b")].choose(&mut random)),
                    "threadId": ([None, Some("t"), Some(":t")].choose(&mut random)),
                })
            };
            let messages: Vec<_> = (0..8).map(message).collect();
            for (message, result) in messages.iter().zip(app.route_batch(messages.clone()).await) {
                assert_eq!(result["outcome"], "DELIVERED");
                as_array(&result["decisions"])
                    .iter()
                    .for_each(|decision| model.check(message, decision));
            }
        }
        assert_eq!(app.get_total_count("sessions").await as usize, model.sessions.len());
    }
}
