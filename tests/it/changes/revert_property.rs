//! Any sequence of edits, followed by its revert, exports the same text.

use rand::prelude::*;
use serde_json::json;

use super::*;

/// Makes one edit, by the API or by direct SQL. The small set of names makes keys collide.
async fn edit_randomly(app: &TestApp, random: &mut StdRng) {
    let [agent, other_agent] = [(); 2].map(|()| *["wren", "moss", "fern"].choose(random).unwrap());
    let [chat, other_chat] = [(); 2].map(|()| format!("irc:{}", random.random_range(0..4)));
    let identities = [(); 2].map(|()| format!("irc:u{}", random.random_range(0..4)));
    let number = random.random_range(1..9);
    let change = match random.random_range(0..24) {
        0 | 1 => json!({ "createAgentGroup": { "slug": agent, "isMain": number > 5 } }),
        2 => json!({ "deleteAgentGroup": agent }),
        3 => {
            json!({ "updateAgentGroup": { "slug": agent, "input": { "isMain": number > 4, "model": format!("m{number}") } } })
        }
        4..7 => json!({ "createMessagingGroup": { "chat": chat } }),
        7 => json!({ "deleteMessagingGroup": { "chat": chat } }),
        8..11 => build_wiring(agent, &chat, json!({ "priority": number })),
        11 => json!({ "createRoutingRule": { "agent": agent } }),
        12 => json!({ "linkAgents": { "from": agent, "to": other_agent } }),
        13 => json!({ "addChatAlias": { "chat": chat, "alias": other_chat } }),
        14 | 15 => json!({ "linkIdentities": { "identities": identities, "merge": true } }),
        16 => json!({ "unlinkIdentity": identities[0] }),
        17 => {
            json!({ "grantRole": { "identity": identities[0], "role": "ADMIN", "agent": agent } })
        }
        18 => {
            json!({ "setChatSender": { "chat": chat, "sender": identities[0], "standing": "BLOCKED" } })
        }
        19 => json!({ "updateSettings": { "loopGuardLimit": number } }),
        20 => {
            json!({ "createIsolationPolicy": { "name": agent, "first": { "channelType": "x" }, "second": { "chats": [chat] }, "minLevel": 2 } })
        }
        _ => {
            let statements = [
                format!("DELETE FROM messaging_group_agents WHERE priority < {number}"),
                format!(
                    "UPDATE messaging_group_agents SET priority = {number}, trigger_rules = '{{\"pattern\": \"(\"}}'"
                ),
                format!(
                    "UPDATE routing_rules SET agent_group_id = (SELECT id FROM agent_groups WHERE slug = '{agent}')"
                ),
                format!("UPDATE agent_groups SET slug = '{other_agent}' WHERE slug = '{agent}'"),
                "DELETE FROM routing_rules".to_owned(),
                "DELETE FROM people".to_owned(),
                "DELETE FROM isolation_policies".to_owned(),
            ];
            // A constraint may reject a random statement.
            app.db.try_sql(statements.choose(random).unwrap()).await.ok();
            return;
        }
    };
    if let Err(error) = try_apply(app, change).await {
        assert_ne!(error.code(), Some("INTERNAL"));
    }
}

async fn edit_and_revert(seeds: std::ops::Range<u64>) {
    let (app, mut changed_count) = (TestApp::new().await, 0);
    for seed in seeds.clone() {
        let mut random = StdRng::seed_from_u64(seed);
        let mut states = Vec::new();
        for edit_count in [8, 25] {
            for _ in 0..edit_count {
                edit_randomly(&app, &mut random).await;
            }
            states.push((get_revision(&app).await, export_topology(&app, None).await));
        }
        let (first, last) = (states[0].0 + 1, states[1].0);
        let plan = try_revert(&app, format!("fromRevision: {first}, toRevision: {last}")).await;
        changed_count +=
            as_array(&plan.unwrap_or_else(|error| panic!("seed {seed}: {error}"))["changes"]).len();
        assert_eq!(export_topology(&app, None).await, states[0].1, "seed {seed}");
        for (revision, exported) in states {
            assert_eq!(export_topology(&app, Some(revision)).await, exported, "seed {seed}");
        }
    }
    assert!(changed_count > 5 * seeds.count());
}

#[tokio::test]
async fn edits_followed_by_their_revert_export_the_same_text() {
    edit_and_revert(0..8).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_edits_followed_by_their_revert_export_the_same_text() {
    edit_and_revert(8..158).await;
}
