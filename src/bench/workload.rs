//! The topology and the messages of a run.

use rand::{random, random_range};

use patchbay_store::scratch::Wire;

/// The agent that workers serve. The others' messages stay waiting, as a backlog.
pub const WORKER_AGENT: &str = "desk";
const WORKER_CHAT_COUNT: usize = 100;

const TEXT: &str = "The nightly build failed again on the payment tests. I reran it twice and got the same timeout, \
                    so it is probably not flaky. Could someone take a look before we cut the release at";

/// By the last digit of a chat's number.
const MODES: [&str; 10] = [
    "per-thread",
    "per-thread",
    "per-thread",
    "per-person",
    "agent-shared",
    "shared",
    "shared",
    "shared",
    "shared",
    "shared",
];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Size {
    /// 10 agents, 100 chats and 1,000 messages
    Tiny,
    /// 100 agents, 1,000 chats and 50,000 messages
    Small,
    /// 1,000 agents, 10,000 chats and a million messages
    Large,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub agents: usize,
    pub messages: usize,
}

impl Size {
    pub(super) fn shape(self) -> Shape {
        match self {
            Self::Tiny => Shape { agents: 10, messages: 1000 },
            Self::Small => Shape { agents: 100, messages: 50_000 },
            Self::Large => Shape { agents: 1000, messages: 1_000_000 },
        }
    }
}

impl Shape {
    pub fn chats(self) -> usize {
        10 * self.agents
    }

    /// Each agent has ten chats, and is a second agent in two more. Every wiring stores what does not
    /// wake it, so a message makes 1.2 deliveries.
    pub fn build_wirings(self) -> Vec<Wire> {
        let wire = |chat: usize, agent: usize, mode, trigger: usize| {
            let engage = match trigger % 4 {
                0 => r#""engage":"always""#.to_owned(),
                1 => format!(r#""engage":"mention","names":["agent-{agent}"]"#),
                2 => r#""engage":"mention-sticky""#.to_owned(),
                _ => format!(r#""pattern":"(?i)^!agent-{agent}\\b|\\bat [0-7]""#),
            };
            let trigger = format!(r#"{{{engage},"whenIgnored":"accumulate"}}"#);
            Wire {
                agent: format!("agent-{agent}"),
                platform: "slack",
                chat: format!("C{chat}"),
                mode,
                trigger,
            }
        };
        let own =
            (0..self.chats()).map(|chat| wire(chat, chat / 10, MODES[chat % 10], chat + chat / 10));
        let guests = (0..self.chats())
            .filter(|chat| chat % 10 >= 8)
            .map(|chat| wire(chat, (chat / 10) ^ 1, "shared", 1));
        let desk = (0..WORKER_CHAT_COUNT).map(|chat| Wire {
            agent: WORKER_AGENT.to_owned(),
            platform: "web",
            chat: chat.to_string(),
            mode: "per-thread",
            trigger: r#"{"engage":"always"}"#.to_owned(),
        });
        own.chain(guests).chain(desk).collect()
    }

    /// To any chat. One in a hundred opens a thread.
    pub fn message(self) -> String {
        if random_range(0..100) == 0 {
            return self.new_thread_message();
        }
        message(&format!("slack:C{}", random_range(0..self.chats())), random_range(0..3))
    }

    /// Opens a thread, and with it a session.
    pub fn new_thread_message(self) -> String {
        message(
            &format!("slack:C{}", 10 * random_range(0..self.agents) + random_range(0..3)),
            random(),
        )
    }
}

/// To one of the desk's sessions, of which each of its chats has `threads`.
pub fn worker_message(threads: u64) -> String {
    message(&format!("web:{}", random_range(0..WORKER_CHAT_COUNT)), random_range(0..threads))
}

/// A `MessageInput` with a text of 200 bytes.
pub fn message(chat: &str, thread: u64) -> String {
    let (id, sender, mention) = (random::<u64>(), random_range(0..3), random_range(0..4) == 0);
    format!(
        r#"{{"chat":"{chat}","threadId":"{thread}","externalId":"{id:x}","sender":"U{sender}","senderName":"User {sender}","isMention":{mention},"text":"{TEXT} {id:020}"}}"#
    )
}

/// The variable `inputs`.
pub fn inputs(items: impl Iterator<Item = String>) -> String {
    format!(r#""inputs":[{}]"#, items.collect::<Vec<_>>().join(","))
}
