//! The keys of `openclaw.json` that the plan does not report.

use crate::coverage::Schema;

const HEARTBEAT: (&str, &str) =
    ("heartbeat", "A schedule needs a fixed chat; create one with `patchbay schedule create`.");

const TOOL_LEVEL: Schema = Schema::with_scalars(&["profile", "allow", "alsoAllow", "deny"]);
const TOOL_LEVELS: Schema = Schema::with_objects(&[("*", &TOOL_LEVEL)]);
const TOOLS: Schema = Schema {
    objects: &[
        ("byProvider", &TOOL_LEVELS),
        ("toolsBySender", &TOOL_LEVELS),
        (
            "sandbox",
            &Schema::with_objects(&[(
                "tools",
                &Schema::with_scalars(&["allow", "alsoAllow", "deny"]),
            )]),
        ),
        ("gatewayPolicy", &Schema::with_scalars(&["allow"])),
    ],
    parent: Some(&TOOL_LEVEL),
    ..Schema::EMPTY
};

const GROUP_CHAT: Schema = Schema::with_scalars(&["mentionPatterns", "historyLimit"]);
const AGENT_SETTINGS: Schema = Schema {
    scalars: &["model", "workspace"],
    objects: &[
        ("model", &Schema::with_scalars(&["primary"])),
        ("sandbox", &Schema::with_scalars(&["mode"])),
    ],
    unsupported: &[HEARTBEAT],
    ..Schema::EMPTY
};
const AGENT_DEFAULTS: Schema = Schema {
    scalars: &["userTimezone"],
    objects: &[("systemAgent", &Schema::with_scalars(&["agentId"]))],
    parent: Some(&AGENT_SETTINGS),
    ..Schema::EMPTY
};
const AGENT: Schema = Schema {
    scalars: &["id", "default", "name", "description"],
    objects: &[
        ("identity", &Schema::with_scalars(&["name"])),
        ("tools", &TOOLS),
        ("groupChat", &GROUP_CHAT),
    ],
    parent: Some(&AGENT_SETTINGS),
    ..Schema::EMPTY
};
const AGENTS: Schema = Schema {
    scalars: &["ownership"],
    objects: &[
        ("defaults", &AGENT_DEFAULTS),
        ("entries", &Schema::with_objects(&[("*", &AGENT)])),
        ("list", &AGENT),
    ],
    ..Schema::EMPTY
};

const SCOPES: Schema = Schema::with_scalars(&["dmScope", "groupScope"]);
const SESSION: Schema = Schema {
    objects: &[
        ("identityLinks", &Schema::with_scalars(&["*"])),
        ("reset", &Schema::with_scalars(&["mode", "atHour", "idleMinutes"])),
    ],
    parent: Some(&SCOPES),
    ..Schema::EMPTY
};
const MATCH: Schema = Schema {
    scalars: &["channel", "accountId", "guildId", "teamId", "roles"],
    objects: &[("peer", &Schema::with_scalars(&["kind", "id"]))],
    ..Schema::EMPTY
};
const BINDING: Schema = Schema {
    scalars: &["type", "agentId"],
    objects: &[("match", &MATCH), ("session", &SCOPES)],
    ignored: &["comment"],
    ..Schema::EMPTY
};
const BROADCAST: Schema = Schema {
    scalars: &["*"],
    objects: &[("*", &Schema::with_scalars(&["agents"]))],
    unsupported: &[("strategy", "The agents of a broadcast run concurrently.")],
    ..Schema::EMPTY
};
const ACCESS_GROUP: Schema = Schema {
    scalars: &["type"],
    objects: &[("members", &Schema::with_scalars(&["*"]))],
    ..Schema::EMPTY
};

const ROOM: Schema = Schema {
    scalars: &["enabled", "allow", "groupPolicy", "requireMention", "allowFrom", "users", "roles"],
    unsupported: &[(
        "systemPrompt",
        "Instructions apply to all chats of an agent; wire this chat to an agent of its own that has them.",
    )],
    ..Schema::EMPTY
};
const ROOMS: Schema = Schema::with_objects(&[("*", &ROOM)]);
const GUILD: Schema =
    Schema { objects: &[("channels", &ROOMS)], parent: Some(&ROOM), ..Schema::EMPTY };
const ACCOUNT_SETTINGS: Schema = Schema {
    scalars: &[
        "enabled",
        "dmPolicy",
        "groupPolicy",
        "allowFrom",
        "groupAllowFrom",
        "requireMention",
        "allowBots",
    ],
    objects: &[
        ("dm", &Schema::with_scalars(&["enabled", "policy", "allowFrom"])),
        ("groups", &ROOMS),
        ("guilds", &Schema::with_objects(&[("*", &GUILD)])),
    ],
    ..Schema::EMPTY
};
const ACCOUNT: Schema =
    Schema { objects: &[("rooms", &ROOMS)], parent: Some(&ACCOUNT_SETTINGS), ..Schema::EMPTY };
const SLACK_ACCOUNT: Schema =
    Schema { objects: &[("channels", &ROOMS)], parent: Some(&ACCOUNT_SETTINGS), ..Schema::EMPTY };
const CHANNEL: Schema = Schema {
    objects: &[("accounts", &Schema::with_objects(&[("*", &ACCOUNT)]))],
    parent: Some(&ACCOUNT),
    ..Schema::EMPTY
};
const SLACK_CHANNEL: Schema = Schema {
    objects: &[("accounts", &Schema::with_objects(&[("*", &SLACK_ACCOUNT)]))],
    parent: Some(&SLACK_ACCOUNT),
    ..Schema::EMPTY
};
const CHANNELS: Schema = Schema {
    objects: &[
        ("defaults", &Schema::with_scalars(&["groupPolicy"])),
        ("slack", &SLACK_CHANNEL),
        ("*", &CHANNEL),
    ],
    unsupported: &[("modelByChannel", "An agent uses one model in all of its chats.")],
    ..Schema::EMPTY
};

pub const CONFIG: Schema = Schema {
    objects: &[
        ("agents", &AGENTS),
        ("bindings", &BINDING),
        ("session", &SESSION),
        ("broadcast", &BROADCAST),
        ("channels", &CHANNELS),
        ("accessGroups", &Schema::with_objects(&[("*", &ACCESS_GROUP)])),
        ("messages", &Schema::with_objects(&[("groupChat", &GROUP_CHAT)])),
        ("commands", &Schema::with_scalars(&["ownerAllowFrom"])),
        ("tools", &TOOLS),
    ],
    // OpenClaw records in these which release and command last wrote the file.
    ignored: &["$schema", "meta", "wizard"],
    ..Schema::EMPTY
};

const PAIRED_SENDERS: Schema = Schema {
    scalars: &["channel_key", "account_id", "entry"],
    ignored: &["sort_order", "updated_at"],
    ..Schema::EMPTY
};
pub const STATE_DATABASE: Schema =
    Schema::with_objects(&[("channel_pairing_allow_entries", &PAIRED_SENDERS)]);
