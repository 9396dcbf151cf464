//! No sequence of edits and messages brings separated chats together.

use rand::prelude::*;
use serde_json::{Value, json};

use super::*;

/// One installation within a shared server: its names all end in its seed.
struct Scenario {
    random: StdRng,
    agents: [String; 3],
    /// The policy separates the first platform from two chats of the second.
    platforms: [String; 2],
}

impl Scenario {
    fn choose_chat(&mut self) -> String {
        format!(
            "{}:{}",
            self.platforms.choose(&mut self.random).unwrap(),
            self.random.random_range(0..4)
        )
    }

    async fn choose_row_id(&mut self, app: &TestApp, table: &str) -> String {
        let agents = self.agents.join("', '");
        let select = format!(
            "SELECT r.id FROM {table} r JOIN agent_groups a ON a.id = r.agent_group_id
             WHERE a.slug IN ('{agents}') ORDER BY r.created_at, r.id"
        );
        app.db.sql(&select).await.choose(&mut self.random).cloned().unwrap_or_default()
    }

    /// Returns one edit, as a `ChangeInput` and as SQL.
    async fn generate_edit(&mut self, app: &TestApp) -> (Value, String) {
        let [agent, other_agent] =
            [(); 2].map(|()| self.agents.choose(&mut self.random).unwrap().clone());
        let (chat, other_chat) = (self.choose_chat(), self.choose_chat());
        let (platform, id) = chat.split_once(':').unwrap();
        let mode = *["agent-shared", "per-person", "shared"].choose(&mut self.random).unwrap();
        let api_mode = mode.to_uppercase().replace('-', "_");
        match self.random.random_range(0..12) {
            0..4 => (
                build_wiring(&agent, &chat, json!({ "sessionMode": api_mode })),
                build_wiring_sql(&agent, &chat),
            ),
            4 | 5 => {
                let id = self.choose_row_id(app, "messaging_group_agents").await;
                (
                    json!({ "deleteWiring": id }),
                    format!("DELETE FROM messaging_group_agents WHERE id = '{id}'"),
                )
            }
            6 => {
                let id = self.choose_row_id(app, "messaging_group_agents").await;
                let change =
                    json!({ "updateWiring": { "id": id, "input": { "sessionMode": api_mode } } });
                (
                    change,
                    format!(
                        "UPDATE messaging_group_agents SET session_mode = '{mode}' WHERE id = '{id}'"
                    ),
                )
            }
            7 => {
                let rule = json!({ "agent": agent, "channelType": platform, "sessionMode": api_mode,
                    "senderPolicy": "PUBLIC", "triggerRules": { "engage": "ALWAYS" } });
                let sql = format!(
                    "INSERT INTO routing_rules (agent_group_id, channel_type, session_mode, sender_policy)
                     SELECT id, '{platform}', '{mode}', 'public' FROM agent_groups WHERE slug = '{agent}'"
                );
                (json!({ "createRoutingRule": rule }), sql)
            }
            8 => {
                let id = self.choose_row_id(app, "routing_rules").await;
                (
                    json!({ "deleteRoutingRule": id }),
                    format!("DELETE FROM routing_rules WHERE id = '{id}'"),
                )
            }
            9 => {
                let alias = format!("{platform}:{}", 3 + self.random.random_range(0..2));
                (
                    json!({ "addChatAlias": { "chat": other_chat, "alias": alias } }),
                    build_alias_sql(&other_chat, &alias),
                )
            }
            10 => (
                json!({ "linkAgents": { "from": agent, "to": other_agent } }),
                build_link_sql(&agent, &other_agent),
            ),
            _ => {
                let identities = self.platforms.each_ref().map(|platform| format!("{platform}:u1"));
                let sql = format!(
                    "UPDATE messaging_groups SET is_group = FALSE
                     WHERE channel_type = '{platform}' AND platform_id = '{id}'"
                );
                (json!({ "linkIdentities": { "identities": identities } }), sql)
            }
        }
    }
}

/// Returns the number of rejected edits, and of decisions that the policy disabled.
async fn run_scenario(app: &TestApp, seed: u64) -> (usize, usize) {
    let (uses_sql, min_level) = (!seed.is_multiple_of(3), 2 + seed % 2);
    let mut scenario = Scenario {
        random: StdRng::seed_from_u64(seed),
        agents: ["a", "b", "c"].map(|name| format!("{name}{seed}")),
        platforms: ["outer", "inner"].map(|name| format!("{name}{seed}")),
    };
    let [outer, inner] = scenario.platforms.clone();
    let mut setup = Vec::from(
        scenario.agents.each_ref().map(|slug| json!({ "createAgentGroup": { "slug": slug } })),
    );
    for chat in (0..3).flat_map(|id| [format!("{outer}:{id}"), format!("{inner}:{id}")]) {
        setup.push(json!({ "createMessagingGroup": { "chat": chat, "senderPolicy": "PUBLIC" } }));
    }
    setup.push(json!({ "createIsolationPolicy": { "name": outer, "minLevel": min_level,
        "first": { "channelType": outer }, "second": { "chats": [format!("{inner}:0"), format!("{inner}:3")] } } }));
    apply(app, setup.into()).await;

    let (mut rejected_count, mut disabled_count) = (0, 0);
    for _ in 0..30 {
        let (change, sql) = scenario.generate_edit(app).await;
        if uses_sql && scenario.random.random() {
            // A constraint may reject a random statement.
            app.db.try_sql(&sql).await.ok();
        } else if let Err(error) = try_apply(app, change).await {
            assert_ne!(error.code(), Some("INTERNAL"));
            rejected_count += usize::from(error.code() == Some("POLICY_VIOLATION"));
        }
        let messages = (0..4).map(|_| json!({ "chat": scenario.choose_chat(), "sender": "u1", "text": "x", "isGroup": false }));
        let results = app.route_batch(messages.collect()).await;
        disabled_count += json!(results).to_string().matches("isolation policy").count();
    }
    assert!(uses_sql || disabled_count == 0, "seed {seed}: the API accepted a violation");
    let unit = if min_level == 3 { "s.agent_group_id" } else { "s.id" };
    let mixed = format!(
        "(SELECT {unit} FROM deliveries d JOIN sessions s ON s.id = d.session_id JOIN messages m ON m.id = d.message_id
          WHERE m.channel_type = '{outer}' OR (m.channel_type = '{inner}' AND m.platform_id IN ('0', '3'))
          GROUP BY {unit} HAVING count(DISTINCT m.channel_type) > 1) AS mixed"
    );
    assert_eq!(app.db.count(&mixed).await, 0, "seed {seed}");
    (rejected_count, disabled_count)
}

async fn run_scenarios(seeds: std::ops::Range<u64>) {
    let (app, mut counts) = (TestApp::empty().await, Vec::new());
    for seed in seeds {
        counts.push(run_scenario(&app, seed).await);
    }
    assert!(counts.iter().any(|it| it.0 > 0) && counts.iter().any(|it| it.1 > 0), "{counts:?}");
    assert!(app.db.count("deliveries").await > 100);
}

#[tokio::test]
async fn no_sequence_of_edits_and_messages_joins_separated_chats() {
    run_scenarios(0..3).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_no_sequence_of_edits_and_messages_joins_separated_chats() {
    run_scenarios(3..96).await;
}
