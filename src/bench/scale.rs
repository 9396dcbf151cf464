//! Operations whose latency must not grow with the stored data, on ten times the topology.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use rand::random_range;

use super::connection::Connection;
use super::load::repeat;
use super::server::BenchServer;
use super::traffic::{CONNECTIONS, claim, measure_footprint, send, store};
use super::workload::{Shape, WORKER_AGENT, message, worker_message};

const MESSAGES: &str = "id text decisions { agent verdict explanation }";
const SESSIONS: &str = "id agentGroup { slug } messagingGroup { jid }";

/// Each list with its filter, and what is read of its nodes. A search for `zzz` finds nothing,
/// and so scans the most rows.
const PAGES: &[(&str, &str, &str)] = &[
    ("agentGroups", "", "slug wirings { totalCount } sessions(first: 1) { nodes { id } }"),
    ("messagingGroups", "", "jid wirings { nodes { agentGroup { slug } } }"),
    ("messagingGroups", r#"search: "zzz""#, "jid"),
    ("messagingGroups", "hasRoute: false", "jid"),
    ("messagingGroups", "wired: false", "jid"),
    ("wirings", r#"search: "zzz""#, "id"),
    ("sessions", "", SESSIONS),
    ("sessions", r#"agent: "desk", waiting: true"#, SESSIONS),
    ("sessions", "status: CLOSED", SESSIONS),
    ("sessions", r#"search: "zzz""#, SESSIONS),
    ("sessions", r#"agent: "agent-7""#, "history(first: 10) { nodes { __typename } }"),
    ("messages", "", MESSAGES),
    ("messages", r#"chat: "slack:C7""#, MESSAGES),
    ("messages", r#"agent: "agent-7""#, MESSAGES),
    ("messages", "outcome: DROPPED", MESSAGES),
    ("messages", r#"search: "zzz""#, MESSAGES),
    ("turns", r#"agent: "agent-7""#, "id"),
    ("outboundMessages", r#"search: "zzz""#, "id"),
    ("auditLog", r#"search: "zzz""#, "actor"),
    ("findings", "", "kind message"),
];

pub async fn run(bench: &mut BenchServer) -> Result<()> {
    let shape = Shape { agents: 10 * bench.shape.agents, ..bench.shape };
    grow_topology(bench, shape).await?;
    measure_footprint(bench, "Tenfold: ").await?;
    // There are many of these, and each is one client's.
    let whole = bench.duration;
    bench.duration /= 5;
    measure_pages(bench).await?;
    let admin = bench.admin.clone();
    let step = async |to: &mut Connection| Ok(claim(to, WORKER_AGENT, 1, 0).await?.len());
    bench.measure("Tenfold: claim from a long queue", &admin, 1, step).await?;
    let step =
        async |to: &mut Connection| Ok(to.ids("mutation { claimTurns { id } }", "").await?.len());
    bench.measure("Tenfold: claim for any agent", &admin, 1, step).await?;
    measure_edits(bench, shape).await?;
    bench.duration = whole / 2;
    measure_routing(bench, shape).await?;
    bench.duration = whole;
    Ok(())
}

/// Adds the chats, a rule for each of the first agents, and the desk's finished and waiting sessions.
pub async fn grow_topology(bench: &mut BenchServer, shape: Shape) -> Result<()> {
    if bench.database.count("routing_rules").await? > 0 {
        return Ok(());
    }
    bench.start_progress("Growing tenfold", 1);
    bench.stop().await?;
    bench.database.wire(&shape.build_wirings()).await?;
    bench.database.finish_sessions(WORKER_AGENT, shape.messages).await?;
    bench.start().await?;
    store(bench, "Queueing sessions", shape.messages / 10, || worker_message(u64::MAX)).await?;
    let create = "mutation($agent: String!) { createRoutingRule(input: {agent: $agent, space: $agent, \
                  senderPolicy: PUBLIC, triggerRules: {engage: ALWAYS}}) { id } }";
    let mut connection = bench.admin.connect().await?;
    for agent in 0..bench.shape.agents {
        connection.send(create, &format!(r#""agent":"agent-{agent}""#)).await?;
    }
    Ok(bench.database.settle().await?)
}

async fn measure_pages(bench: &mut BenchServer) -> Result<()> {
    let lists = PAGES.iter().map(|(list, filter, fields)| {
        let query =
            format!("{{ {list}(first: 100, filter: {{{filter}}}) {{ nodes {{ {fields} }} }} }}");
        (format!("{list} {filter}"), query)
    });
    let reports = [
        ("agentChats", r#"{ agentChats(agent: "agent-7") { nodes { place level memoryWith } } }"#),
        (
            "previewChanges",
            r#"{ previewChanges(changes: [{deleteAgentGroup: "agent-7"}]) { findingsAdded { nodes { message } } } }"#,
        ),
        (
            "chatIsolation",
            r#"{ chatIsolation(first: {chat: "slack:C1"}, second: {chat: "slack:C2"}) { level reasons } }"#,
        ),
        (
            "explainRoute",
            r#"{ explainRoute(input: {chat: "slack:C8", text: "hello"}) { decisions { verdict explanation } } }"#,
        ),
        ("routingRules", "{ routingRules(first: 100) { totalCount nodes { id space } } }"),
        ("queues", "{ queues { waitingTurns } }"),
        ("activity", "{ activity(minutes: 60) { delivered } }"),
    ];
    let admin = bench.admin.clone();
    for (name, query) in
        lists.chain(reports.map(|(name, query)| (name.to_owned(), query.to_owned())))
    {
        let name = format!("Tenfold: {}", name.trim_end());
        bench.measure(&name, &admin, 1, async |to| to.send(&query, "").await.map(|_| 1)).await?;
    }
    Ok(())
}

/// One client routes while another edits continuously, so its slowest calls are the pauses.
async fn measure_edits(bench: &mut BenchServer, shape: Shape) -> Result<()> {
    let admin = bench.admin.clone();
    let wiring =
        admin.connect().await?.ids("{ wirings(first: 1) { nodes { id } } }", "").await?.concat();
    let edit = format!(
        r#"mutation($n: Int) {{ updateWiring(id: "{wiring}", input: {{priority: $n}}) {{ id }} }}"#
    );
    let add = "mutation($chat: String!) { createMessagingGroup(input: {chat: $chat}) { id } }";
    for (name, change) in [("wirings are edited", &*edit), ("chats are added", add)] {
        let variables =
            || format!(r#""n":{},"chat":"new:{}""#, random_range(0..1000), uuid::Uuid::new_v4());
        let editing = repeat(&admin, 1, Duration::MAX, async |to| {
            to.send(change, &variables()).await.map(|_| 1)
        });
        let name = format!("Tenfold: routeMessage while {name}");
        tokio::select! {
            failure = editing => drop(failure?),
            done = bench.measure(&name, &admin, 1, async |to| send(to, shape.message()).await) => done?,
        }
    }

    let step = async |to: &mut Connection| {
        to.send(&edit, &format!(r#""n":{}"#, random_range(0..1000))).await?;
        to.send("{ findings { nodes { kind } } }", "").await.map(|_| 1)
    };
    bench.measure("Tenfold: an edit, then findings", &admin, 1, step).await
}

async fn measure_routing(bench: &mut BenchServer, shape: Shape) -> Result<()> {
    let (admin, first) = (bench.admin.clone(), bench.shape);
    let by_rule = async |to: &mut Connection| {
        let agent = random_range(0..first.agents);
        let message = message(&format!("discord:{agent}"), 0);
        send(to, format!(r#"{{"space":"agent-{agent}",{}"#, &message[1..])).await
    };
    bench.measure("Tenfold: routeMessage by rule", &admin, CONNECTIONS, by_rule).await?;

    let route = async |to: &mut Connection| send(to, first.message()).await;
    bench.measure("Tenfold: routeMessage", &admin, CONNECTIONS, route).await?;
    // The newest agents receive none of those messages.
    let idle = (shape.agents - first.agents..shape.agents).map(async |agent| -> Result<()> {
        let mut connection = admin.connect().await?;
        loop {
            claim(&mut connection, &format!("agent-{agent}"), 100, 300).await?;
        }
    });
    tokio::select! {
        failure = try_join_all(idle) => failure.map(drop),
        done = bench.measure("Tenfold: routeMessage beside idle long polls", &admin, CONNECTIONS, route) => done,
    }
}
