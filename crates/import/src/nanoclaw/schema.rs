//! The tables and columns of NanoClaw's database that the plan does not report.

use crate::coverage::Schema;

const TIMESTAMPS: Schema = Schema {
    ignored: &["created_at", "updated_at", "granted_at", "granted_by", "added_at", "added_by"],
    ..Schema::EMPTY
};

const fn define_table(
    columns: &'static [&'static str],
    ignored: &'static [&'static str],
) -> Schema {
    Schema { scalars: columns, ignored, parent: Some(&TIMESTAMPS), ..Schema::EMPTY }
}

const CHATS: Schema = define_table(
    &[
        "id",
        "channel_type",
        "platform_id",
        "instance",
        "name",
        "is_group",
        "unknown_sender_policy",
        "denied_at",
        "detached_at",
    ],
    &[],
);

const WIRINGS: Schema = define_table(
    &[
        "messaging_group_id",
        "agent_group_id",
        "session_mode",
        "priority",
        "threads",
        "engage_mode",
        "engage_pattern",
        "sender_scope",
        "ignored_message_policy",
        "trigger_rules",
        "response_scope",
    ],
    &["id"],
);

pub const DATABASE: Schema = Schema {
    objects: &[
        ("agent_groups", &define_table(&["id", "name", "folder"], &[])),
        ("messaging_groups", &CHATS),
        ("messaging_group_agents", &WIRINGS),
        ("users", &define_table(&["id", "display_name"], &["kind"])),
        ("user_roles", &define_table(&["user_id", "role", "agent_group_id"], &[])),
        ("agent_group_members", &define_table(&["user_id", "agent_group_id"], &[])),
        ("agent_destinations", &define_table(&["agent_group_id", "target_type", "target_id"], &[])),
        (
            "agent_message_policies",
            &define_table(&["from_agent_group_id", "to_agent_group_id"], &[]),
        ),
        ("container_configs", &define_table(&["agent_group_id", "model"], &[])),
    ],
    // The migration ledger, caches and counters.
    ignored: &[
        "schema_version",
        "user_dms",
        "unregistered_senders",
        "chat_sdk_kv",
        "chat_sdk_lists",
        "chat_sdk_locks",
        "chat_sdk_subscriptions",
    ],
    unsupported: &[(
        "sessions",
        "Conversations and their scheduled tasks stay in NanoClaw; recreate a task with `patchbay schedule create`.",
    )],
    ..Schema::EMPTY
};
