//! The demo's messages.

pub struct Act {
    pub title: &'static str,
    pub lines: &'static [Line],
    /// Two chats that are at this act's level.
    pub pair: [&'static str; 2],
}

pub struct Line {
    pub chat: &'static str,
    pub thread: Option<&'static str>,
    pub sender: &'static str,
    pub text: &'static str,
}

const fn line(chat: &'static str, sender: &'static str, text: &'static str) -> Line {
    Line { chat, thread: None, sender, text }
}

impl Line {
    const fn in_thread(self, thread: &'static str) -> Self {
        Self { thread: Some(thread), ..self }
    }
}

pub const ACTS: [Act; 3] = [
    Act {
        title: "Level 1: Slack and GitHub in one conversation (agent-shared)",
        lines: &[
            line("slack:C-SHOP", "U-OWNER", "Checkout has been timing out since this morning."),
            line("github:acme/shop", "owner", "@builder would this patch fix it?").in_thread("42"),
            line("slack:C-SHOP", "U-OWNER", "@builder sum up the review for the team, please."),
        ],
        pair: ["slack:C-SHOP", "github:acme/shop"],
    },
    Act {
        title: "Level 2: three Telegram chats, one agent (shared: one session for each chat)",
        lines: &[
            line("tg:1001", "1001", "Help me plan a surprise party for Saturday."),
            line("tg:-2001", "1001", "@wren what is on the calendar this weekend?"),
            line("tg:-2002", "1001", "Good run today, everyone!"),
            line("tg:-2002", "1001", "@wren find us a 10 km route for Sunday."),
            line("tg:-2002", "7007", "@wren what else is planned for Saturday?"),
        ],
        pair: ["tg:1001", "tg:-2001"],
    },
    Act {
        title: "Level 3: a separate support agent (per-thread)",
        lines: &[
            line("discord:help", "501", "My order has not arrived.").in_thread("order-1187"),
            line("discord:help", "502", "How do I change my password?").in_thread("password"),
            line("discord:help", "501", "It was due on Tuesday.").in_thread("order-1187"),
        ],
        pair: ["discord:help", "tg:1001"],
    },
];
