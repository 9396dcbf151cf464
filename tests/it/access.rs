//! Every role against everything that can be called.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::{Value, json};

use crate::support::{Api, TestApp, as_array, as_string};

/// Who may call each query and mutation, besides an admin: Viewer, Channel, aGent.
const RIGHTS: &[(&str, &str)] = &[
    ("VCG", "viewer node"),
    ("VC", "explainRoute"),
    (
        "VG",
        "agentGroup agentGroups messagingGroup messagingGroups wiring wirings session sessions turn turns",
    ),
    ("VG", "outboundMessage outboundMessages schedule schedules"),
    (
        "V",
        "settings channelAccount channelAccounts routingRule routingRules testPattern person people auditLog",
    ),
    (
        "V",
        "exportTopology findings chatIsolation agentChats previewChanges previewAgentDeletion previewChatDeletion",
    ),
    ("V", "message messages approval approvals queues activity connectors failedEvents"),
    ("", "upsertAgentGroups upsertMessagingGroups upsertWirings"),
    ("V", "messageStats"),
    ("VG", "turnStats eventCursor"),
    ("V", "changeSets diffTopology explainMessage isolationPolicy isolationPolicies"),
    ("", "revertChanges createIsolationPolicy updateIsolationPolicy deleteIsolationPolicy"),
    ("", "retryFailedEvents discardFailedEvents"),
    (
        "C",
        "routeMessage routeMessages claimOutbound ackOutbound ackOutbounds failOutbound extendOutbound",
    ),
    ("C", "claimDrafts ackDraft failDraft"),
    ("G", "updateDraft"),
    ("G", "requestToolApproval steerTurn recordUsage"),
    ("VG", "toolApproval toolApprovals"),
    ("V", "supervisedAgents budgets"),
    ("", "resolveToolApproval setBudget deleteBudget"),
    (
        "G",
        "claimTurns completeTurn completeTurns sendReplies broadcast extendTurn failTurn cancelTurn raiseTaint setSessionState",
    ),
    ("G", "createSchedule pauseSchedule resumeSchedule cancelSchedule"),
    (
        "",
        "tokens createToken updateToken revokeToken updateSettings setGlobalInstructions applyChanges applyTopology",
    ),
    (
        "",
        "retryTurns discardTurns retryOutbound releaseOutbound discardOutbound sendOperatorReply resetSession",
    ),
    ("", "approveSender denySender erasePerson quarantinedFiles createPairingCode"),
    ("", "createAgentGroup updateAgentGroup deleteAgentGroup linkAgents unlinkAgents"),
    ("", "createMessagingGroup updateMessagingGroup deleteMessagingGroup pauseChat resumeChat"),
    (
        "",
        "addChatAlias removeChatAlias setChatSender createChannelAccount updateChannelAccount deleteChannelAccount",
    ),
    (
        "",
        "createWiring updateWiring deleteWiring createRoutingRule updateRoutingRule deleteRoutingRule",
    ),
    (
        "",
        "createPerson updatePerson deletePerson grantRole revokeRole linkIdentities unlinkIdentity",
    ),
];

/// The schema, from which calls are made up, so that a new field is tried without being listed.
struct Schema(BTreeMap<String, Value>);

fn named(kind: &Value) -> String {
    kind["name"].as_str().map_or_else(|| named(&kind["ofType"]), str::to_owned)
}

impl Schema {
    async fn of(api: &Api) -> Self {
        let kind = "type { kind name ofType { kind name ofType { kind name ofType { name } } } }";
        let members = format!(
            "fields {{ name {kind} args {{ name {kind} }} }} inputFields {{ name {kind} }}"
        );
        let query = format!(
            "{{ __schema {{ types {{ name kind {members} enumValues {{ name }} possibleTypes {{ name }} }} }} }}"
        );
        Self(
            as_array(&api.gql(&query, json!({})).await["types"])
                .into_iter()
                .map(|one| (as_string(&one["name"]), one))
                .collect(),
        )
    }

    fn members(&self, name: &str, kind: &str) -> Vec<Value> {
        self.0[name][kind].as_array().cloned().unwrap_or_default()
    }

    fn is_leaf(&self, field: &Value) -> bool {
        ["SCALAR", "ENUM"].contains(&self.0[&named(&field["type"])]["kind"].as_str().unwrap())
    }

    /// Valid values for the inputs that are required.
    fn inputs(&self, inputs: &[Value], id: &str) -> String {
        let required = inputs.iter().filter(|input| input["type"]["kind"] == "NON_NULL");
        let value = |input: &Value| match (
            named(&input["type"]).as_str(),
            as_string(&input["name"]).as_str(),
        ) {
            ("ID", _) => format!("\"{id}\""),
            ("String", "chat" | "alias" | "sender" | "identity" | "identities") => {
                "\"slack:C1\"".to_owned()
            }
            ("String", "channelType") => "\"slack\"".to_owned(),
            ("String", _) => "\"moss\"".to_owned(),
            ("Int", _) => "1".to_owned(),
            ("Boolean", _) => "false".to_owned(),
            ("OperatorReplyInput", _) => "{text: \"x\", chat: \"slack:C1\"}".to_owned(),
            ("ChangeInput", _) => "{deleteWiring: \"0\"}".to_owned(),
            (name, _) if self.0[name]["kind"] == "ENUM" => {
                as_string(&self.members(name, "enumValues")[0]["name"])
            }
            (name, _) => format!("{{{}}}", self.inputs(&self.members(name, "inputFields"), id)),
        };
        required.map(|input| format!("{}: {} ", as_string(&input["name"]), value(input))).collect()
    }

    fn call(&self, field: &Value, id: &str) -> String {
        let arguments = self.inputs(&as_array(&field["args"]), id);
        as_string(&field["name"])
            + &if arguments.is_empty() { arguments } else { format!("({arguments})") }
    }
}

pub async fn callers(app: &TestApp) -> [(char, Api); 3] {
    [
        ('V', app.create_token("VIEWER", json!({})).await),
        ('C', app.create_token("CHANNEL", json!({ "channelType": "slack" })).await),
        ('G', app.create_token("AGENT", json!({ "agent": "moss" })).await),
    ]
}

#[tokio::test]
async fn each_query_and_mutation_is_for_the_roles_in_its_row() {
    let app = TestApp::new().await;
    app.create_chat("slack:C1", json!({})).await;
    app.create_wiring("moss", "slack:C1", json!({})).await;
    let (schema, callers, mut wrong) = (Schema::of(&app).await, callers(&app).await, Vec::new());
    for root in ["Query", "Mutation"] {
        for field in schema.members(root, "fields") {
            let name = as_string(&field["name"]);
            let row = RIGHTS.iter().find(|(_, names)| names.split(' ').any(|one| one == name));
            let (allowed, _) = row.unwrap_or_else(|| panic!("{name} has no row in RIGHTS"));
            let selection = if schema.is_leaf(&field) { "" } else { "{ __typename }" };
            let query =
                format!("{} {{ {} {selection} }}", root.to_lowercase(), schema.call(&field, "0"));
            for (role, api) in &callers {
                let answer = api.try_gql(&query, json!({})).await;
                let forbidden =
                    answer.as_ref().is_err_and(|error| error.code() == Some("FORBIDDEN"));
                if forbidden == allowed.contains(*role) {
                    wrong.push(format!("{role} {query}: {answer:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Everything that `api` can read, by following each field of each type from each query.
async fn crawl(schema: &Schema, api: &Api, ids: &[String]) -> String {
    let mut seen = String::new();
    let roots = schema.members("Query", "fields");
    let calls: BTreeSet<_> = roots
        .iter()
        .flat_map(|root| ids.iter().map(|id| (schema.call(root, id), named(&root["type"]))))
        .collect();
    let mut followed = BTreeSet::new();
    let mut paths: VecDeque<_> = calls.into_iter().map(|(call, kind)| (vec![call], kind)).collect();
    while let Some((path, kind)) = paths.pop_front() {
        let (leaves, objects): (Vec<_>, Vec<_>) =
            schema.members(&kind, "fields").into_iter().partition(|field| schema.is_leaf(field));
        let leaves: String = leaves.iter().map(|field| schema.call(field, "0") + " ").collect();
        let inner = if schema.0[&kind]["kind"] == "SCALAR" {
            String::new()
        } else {
            format!("{{ __typename {leaves} }}")
        };
        let query = path.iter().rev().fold(inner, |inner, step| format!("{{ {step} {inner} }}"));
        let answer = api
            .try_gql(&query, json!({}))
            .await
            .map_or_else(|error| error.to_string(), |value| value.to_string());
        seen += &answer;
        if !answer.contains("__typename") {
            continue;
        }
        let variants = schema
            .members(&kind, "possibleTypes")
            .into_iter()
            .map(|one| (format!("... on {}", as_string(&one["name"])), as_string(&one["name"])));
        for (step, next) in objects
            .iter()
            .map(|field| (schema.call(field, "0"), named(&field["type"])))
            .chain(variants)
        {
            // A connection or an interface is followed from everywhere, since each leads to other rows.
            if followed.insert((kind.clone(), step.clone()))
                || step == "nodes"
                || (kind == "Node" && path.len() == 1)
            {
                paths.push_back(([path.clone(), vec![step]].concat(), next));
            }
        }
    }
    seen
}

#[tokio::test]
async fn no_path_shows_text_to_a_viewer_a_channel_or_another_agent() {
    let app = TestApp::new().await;
    app.create_chat("slack:C1", json!({})).await;
    app.create_wiring("wren", "slack:C1", json!({})).await;
    app.create_wiring("moss", "slack:C1", json!({ "triggerRules": { "pattern": "harmless" } }))
        .await;
    app.create_rule("moss", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    let extras =
        json!({ "metadata": "secret-metadata", "attachments": [{ "fileId": "secret-file" }] });
    let message = app.route("slack:C1", "secret-text", extras).await;
    app.route("slack:C1", "harmless", json!({})).await;
    app.route("slack:C2", "secret-held", json!({})).await;
    let turn = app.claim("wren").await.remove(0);
    let finish = r#"mutation($t: ID!, $s: ID!) { a: completeTurn(id: $t, replies: [{text: "secret-reply"}], report: {log: "secret-log"}) { id }
                    b: setSessionState(sessionId: $s, state: "secret-state") { id } }"#;
    let reply = app.gql(finish, json!({ "t": turn["id"], "s": turn["session"]["id"] })).await;
    app.claim_outbound("slack").await;
    let fail = r#"mutation { failOutbound(id: $id, input: { error: "secret-error", permanent: true }) { id } }"#;
    app.execute_with_id(as_string(&reply[0]["id"]), fail).await;
    let ids = [&message["messageId"], &turn["id"], &turn["session"]["id"], &reply[0]["id"]]
        .map(as_string);

    let schema = Schema::of(&app).await;
    let everything = crawl(&schema, &app, &ids).await;
    for secret in ["text", "metadata", "file", "held", "reply", "log", "state", "error"] {
        assert!(
            everything.contains(&format!("secret-{secret}")),
            "the crawl does not reach the {secret}"
        );
    }
    for (role, api) in callers(&app).await {
        let seen = crawl(&schema, &api, &ids).await;
        let leak = seen
            .find("secret-")
            .or(seen.find("secret_hash"))
            .or(seen.find("wren").filter(|_| role == 'G'));
        assert_eq!(leak.map(|at| &seen[at.saturating_sub(200)..at + 10]), None, "{role}");
    }
}

#[tokio::test]
async fn each_http_call_is_for_the_roles_in_its_row() {
    let rights = [
        ("VG", "GET /container/namespaces"),
        ("", "POST /container/namespaces"),
        ("VG", "GET /container/namespaces/{name}/instructions"),
        ("", "PUT /container/namespaces/{name}/instructions"),
        ("VG", "POST /container/namespaces/merge-instructions"),
        ("G", "POST /container/ipc/directories"),
        ("V", "GET /container/audit-log"),
        ("V", "GET /channels"),
        ("V", "GET /channels/sender-allowlist"),
    ];
    // A router cannot list its routes, so its source does.
    for route in include_str!("../../src/http/rest/mod.rs").split(".route(\"").skip(1) {
        let path = route.split('"').next().unwrap();
        assert!(
            rights.iter().any(|(_, call)| call.ends_with(&format!(" {path}"))),
            "{path} has no row"
        );
    }
    let app = TestApp::new().await;
    let body = json!({ "name": "fern", "instructions": "x", "groupName": "moss", "group": "moss", "sessionId": "1" });
    let mut wrong = Vec::new();
    for (role, api) in
        callers(&app).await.into_iter().chain([('-', Api::new(&app.server.url, "wrong"))])
    {
        for (allowed, call) in rights {
            let (method, path) = call.split_once(' ').unwrap();
            let request = api.client.request(
                method.parse().unwrap(),
                &format!("/api/v1{}", path.replace("{name}", "moss")),
            );
            let status = request.json(&body).send().await.unwrap().status();
            let refusal = if role == '-' { 401 } else { 403 };
            if !(if allowed.contains(role) { status.is_success() } else { status == refusal }) {
                wrong.push(format!("{role} {call}: {status}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
