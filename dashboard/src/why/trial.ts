import { namedAccount, withQuery } from "../domain/paths";

/** A message to try. All but its text goes in the address; what people wrote stays out of links and logs. */
export interface Trial {
  chat: string;
  account: string | null;
  sender: string | null;
  /** Distinguishes a message without a sender from one whose sender has not been typed. */
  isAnonymous?: boolean;
  threadId: string | null;
  threadRoot: string | null;
  space: string | null;
  senderRoles: string[];
  isGroup: boolean | null;
  isMention: boolean;
  isBot: boolean;
  contextOnly: boolean;
}

export function trialPath(trial: Trial) {
  const flag = (on: boolean) => (on ? "true" : null);
  return withQuery("/why", {
    chat: trial.chat,
    account: trial.account && namedAccount(trial.account),
    sender: trial.sender,
    thread: trial.threadId,
    root: trial.threadRoot,
    space: trial.space,
    roles: trial.senderRoles.join(","),
    group: trial.isGroup?.toString(),
    mention: flag(trial.isMention),
    bot: flag(trial.isBot),
    anonymous: flag(!!trial.isAnonymous),
    edit: flag(trial.contextOnly),
  });
}

export function trialAt(params: URLSearchParams): Trial {
  return {
    chat: params.get("chat") ?? "",
    account: params.get("account"),
    sender: params.get("sender"),
    threadId: params.get("thread"),
    threadRoot: params.get("root"),
    space: params.get("space"),
    senderRoles: params.get("roles")?.split(",") ?? [],
    isGroup: params.has("group") ? params.get("group") === "true" : null,
    isMention: params.has("mention"),
    isBot: params.has("bot"),
    isAnonymous: params.has("anonymous"),
    contextOnly: params.has("edit"),
  };
}
