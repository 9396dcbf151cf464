import type { Schema } from "../api/graphql";
import type { Tone } from "../ui/display";

export interface Term {
  label: string;
  hint?: string;
  tone?: Tone;
}

export type Level = 1 | 2 | 3;

export const LEVELS = {
  1: {
    label: "One conversation",
    hint: "The agent sees the messages of all these chats in one session.",
    tone: "level-1",
  },
  2: {
    label: "One agent",
    hint: "Each chat has its own conversation. Those whose senders are all trusted share the agent's memory.",
    tone: "level-2",
  },
  3: { label: "Separate", hint: "The chat has an agent of its own. Nothing is shared.", tone: "level-3" },
} satisfies Record<Level, Term>;

export const MEMORY_ACCESS: Record<Schema<"MemoryAccess">, string> = {
  ALL_SESSIONS: "Yes: only trusted senders can write here",
  TRUSTED_SESSIONS: "Until an untrusted sender writes in the session. An approval gives no trust.",
  NO_SESSION: "No: that needs a session whose senders all have a role or are named in the wiring",
};

/** A wiring that no message can pass has no level. */
export const levelTerm = (level: number | null): Required<Term> =>
  level
    ? LEVELS[level as Level]
    : { label: "Silent", hint: "No message reaches the agent through it.", tone: "neutral" };

export const SESSION_MODES: Record<Schema<"SessionMode">, Term> = {
  SHARED: { label: "Per chat", hint: "One session for each chat, whatever the thread. The API calls this “shared”." },
  PER_THREAD: { label: "Per thread", hint: "One session for each thread of each chat." },
  PER_PERSON: {
    label: "Per person",
    hint: "One session for each person. Their direct messages share it across linked identities.",
  },
  AGENT_SHARED: {
    label: "Across chats",
    hint: "One session for all the chats that are wired this way. The API calls this “agent-shared”.",
  },
};

export const ENGAGE: Record<Schema<"Engage">, Term> = {
  MENTION: { label: "On mention", hint: "When it is mentioned, and on every direct message." },
  MENTION_STICKY: { label: "On mention, then follows", hint: "After a mention, it keeps answering in that thread." },
  ALWAYS: { label: "Always", hint: "On every message." },
  PATTERN: { label: "On a pattern", hint: "When a regular expression is found in the text." },
  NEVER: { label: "Never", hint: "It can still listen, if it keeps other messages as context." },
};

export const SENDER_POLICIES: Record<Schema<"SenderPolicy">, Term> = {
  STRICT: { label: "Known people only", hint: "Messages from anyone without a role or an approval are dropped." },
  REQUEST_APPROVAL: {
    label: "Ask me about unknown senders",
    hint: "Their messages wait for your approval, which gives no access to shared memory.",
  },
  PUBLIC: { label: "Anyone", hint: "Every sender reaches the agent.", tone: "warn" },
};

export const CLASSIFICATIONS: Record<Schema<"Classification">, Term> = {
  PUBLIC: { label: "Public" },
  INTERNAL: { label: "Internal", tone: "accent" },
  CONFIDENTIAL: { label: "Confidential", tone: "warn" },
  RESTRICTED: { label: "Restricted", tone: "bad" },
};

export const ROLES: Record<Schema<"Role">, Term> = {
  MEMBER: { label: "Member", hint: "Trusted: never held for approval, and reaches shared memory." },
  ADMIN: { label: "Admin", hint: "Trusted, and may reset a session with /new.", tone: "accent" },
  OWNER: { label: "Owner", hint: "Trusted, and may reset a session with /new.", tone: "accent" },
};

export const TOKEN_ROLES: Record<Schema<"TokenRole">, Term> = {
  VIEWER: { label: "Viewer", hint: "Reads the configuration and the decisions, but no message text." },
  AGENT: { label: "Agent", hint: "Claims and answers the turns of one agent." },
  CHANNEL: { label: "Channel", hint: "Routes messages and sends replies for one platform." },
  ADMIN: { label: "Admin", hint: "Does everything.", tone: "warn" },
};

export const OUTCOMES: Record<Schema<"Outcome">, Term> = {
  DELIVERED: { label: "Delivered", tone: "good" },
  HELD: { label: "Held", tone: "warn" },
  DROPPED: { label: "Dropped", tone: "neutral" },
  DUPLICATE: { label: "Duplicate", tone: "neutral" },
  INVALID: { label: "Invalid", tone: "bad" },
};

export const DROP_REASONS: Record<Schema<"DropReason">, string> = {
  NO_ROUTE: "The chat has no wiring, and no routing rule matches.",
  BLOCKED: "The chat or the sender is blocked.",
  NOT_TAKEN: "No agent takes it.",
};

export const VERDICTS: Record<Schema<"Verdict">, Term> = {
  WOKE: { label: "Woke", tone: "good" },
  NOT_TRIGGERED: { label: "Not triggered" },
  OUTRANKED: { label: "Outranked" },
  SENDER_REFUSED: { label: "Sender refused", tone: "warn" },
  BOT_IGNORED: { label: "Bot ignored" },
  ABOVE_CEILING: { label: "Above ceiling", tone: "bad" },
  PAUSED: { label: "Paused", tone: "warn" },
  THROTTLED: { label: "Throttled", tone: "warn" },
  DISABLED: { label: "Disabled" },
  RESET: { label: "Reset", tone: "accent" },
  COMMAND: { label: "Command", tone: "accent" },
};

export const ANSWER_PROGRESS: Record<Schema<"AnswerProgress">, Term> = {
  SENT: { label: "Answered", tone: "good" },
  UNANSWERED: { label: "No answer", tone: "neutral" },
  WAITING: { label: "Waiting", tone: "warn" },
  STUCK: { label: "Stuck", tone: "bad" },
};

export const BLOCK_REASONS: Record<Schema<"BlockReason">, string> = {
  WRITE_DOWN: "The session holds information above this chat's classification.",
  LISTEN_ONLY: "The chat is listen-only.",
  PAUSED: "A person has taken the chat over.",
  NOT_PERMITTED: "The agent may not write to this chat.",
  ABOVE_CEILING: "The session holds information above the other agent's ceiling.",
  HOP_LIMIT: "The chain of messages between agents is too long.",
};

export const OUTBOUND_STATUSES: Record<Schema<"OutboundStatus">, Term> = {
  PENDING: { label: "Waiting to be sent" },
  SENT: { label: "Sent", tone: "good" },
  FAILED: { label: "Failed", tone: "bad" },
  BLOCKED: { label: "Blocked", tone: "warn" },
  DISCARDED: { label: "Discarded" },
};

export const TURN_STATUSES: Record<Schema<"TurnStatus">, Term> = {
  LEASED: { label: "Running", tone: "accent" },
  COMPLETED: { label: "Completed", tone: "good" },
  FAILED: { label: "Failed", tone: "warn" },
  DEAD: { label: "Dead", tone: "bad" },
  RETRIED: { label: "Retried" },
  CANCELLED: { label: "Cancelled" },
  DISCARDED: { label: "Discarded" },
};

/** Who wrote a message that did not come from a chat. */
export const AUTHORS: Record<Schema<"MessageKind">, string> = {
  CHAT: "No sender",
  OPERATOR: "Operator",
  NOTICE: "Patchbay",
  AGENT_QUESTION: "Another agent asks",
  AGENT_ANSWER: "Another agent answers",
  SCHEDULE: "Schedule",
};
