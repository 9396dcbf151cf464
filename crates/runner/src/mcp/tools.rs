//! The tools' descriptions. Their arguments are the members of an IPC [`crate::ipc::Request`].

use rmcp::model::Tool;
use serde_json::{Map, json};

pub struct ToolDefinition {
    pub name: &'static str,
    /// The `type` of the IPC request.
    pub request_type: &'static str,
    description: &'static str,
    /// Each has a name, a JSON type and a description. The array has strings.
    parameters: &'static [[&'static str; 3]],
    /// How many of the first `parameters` are required.
    required_count: usize,
}

impl ToolDefinition {
    pub fn to_tool(&self) -> Tool {
        let mut properties = Map::new();
        for [name, json_type, description] in self.parameters {
            let mut property = json!({ "type": json_type, "description": description });
            if *json_type == "array" {
                property["items"] = json!({ "type": "string" });
            }
            properties.insert((*name).to_owned(), property);
        }
        let required =
            Vec::from_iter(self.parameters[..self.required_count].iter().map(|it| it[0]));
        let schema = [
            ("type", json!("object")),
            ("properties", json!(properties)),
            ("required", json!(required)),
        ];
        Tool::new(
            self.name,
            self.description,
            Map::from_iter(schema.map(|(key, value)| (key.to_owned(), value))),
        )
    }
}

const AFTER: [&str; 3] = ["after", "string", "The `endCursor` of the previous page."];
const ACCOUNT: [&str; 3] = ["account", "string", "The bot account of that chat."];

const fn define_task_tool(name: &'static str, description: &'static str) -> ToolDefinition {
    let parameters = &[["taskId", "string", "The id of the schedule."]];
    ToolDefinition { name, request_type: name, description, parameters, required_count: 1 }
}

pub static TOOLS: &[ToolDefinition] = &[
    ToolDefinition {
        name: "send_message",
        request_type: "message",
        description: "Sends a text, files or both now. Your final answer is sent without this tool.",
        parameters: &[
            ["text", "string", "The text, in Markdown."],
            [
                "files",
                "array",
                "Up to 10 absolute paths in your working or home directory, each up to 10 MiB.",
            ],
            ["chatJid", "string", "Another chat than the current one."],
            ACCOUNT,
            ["threadId", "string", "A thread of that chat."],
        ],
        required_count: 0,
    },
    ToolDefinition {
        name: "schedule_task",
        request_type: "schedule_task",
        description: "Wakes you later in this chat with a prompt. No other timer can wake you.",
        parameters: &[
            ["prompt", "string", "What you are to do then."],
            ["schedule_type", "string", "`once`, `interval` or `cron`."],
            [
                "schedule_value",
                "string",
                "A time such as `2030-05-01T09:00:00Z`, a duration such as `30m`, or a cron expression such as `0 9 * * MON`.",
            ],
            ["timezone", "string", "An IANA time zone, if it is not yours."],
            ["targetJid", "string", "Another chat than the current one."],
            ACCOUNT,
            ["agent", "string", "For the main agent: the agent to wake in that chat."],
        ],
        required_count: 3,
    },
    ToolDefinition {
        name: "list_tasks",
        request_type: "list_tasks",
        description: "Lists your schedules.",
        parameters: &[AFTER],
        required_count: 0,
    },
    define_task_tool("pause_task", "Pauses a schedule."),
    define_task_tool("resume_task", "Resumes a paused schedule."),
    define_task_tool("cancel_task", "Deletes a schedule."),
    ToolDefinition {
        name: "list_chats",
        request_type: "list_chats",
        description: "Lists all chats. Only the main agent may call it.",
        parameters: &[AFTER],
        required_count: 0,
    },
    ToolDefinition {
        name: "read_history",
        request_type: "read_history",
        description: "Returns 20 earlier messages of this conversation, with your replies.",
        parameters: &[[
            "beforeSeq",
            "integer",
            "The `nextBeforeSeq` of the previous call, for older messages.",
        ]],
        required_count: 0,
    },
    ToolDefinition {
        name: "ask_agent",
        request_type: "ask_agent",
        description: "Sends a question to an agent that you are linked to. Its answer arrives as a new message after you have finished this turn, so do not wait for it.",
        parameters: &[
            ["agent", "string", "The agent's slug."],
            ["text", "string", "The question, with all the context that it needs."],
        ],
        required_count: 2,
    },
    ToolDefinition {
        name: "escalate",
        request_type: "escalate",
        description: "Hands this chat to a person. You are not woken there until they hand it back.",
        parameters: &[["text", "string", "A message that tells the chat so."]],
        required_count: 1,
    },
];
