import { useState } from "react";
import { toSlug } from "../agents/slug";
import type { ResultOf } from "../api/graphql";
import { RequestError, useAction, useRequest } from "../api/hooks";
import { APPLY_CHANGES, PREVIEW } from "../changes/sharing";
import { useUndoable } from "../changes/undo";
import { chatArguments } from "../chats/chat";
import { normalizeSearch } from "../domain/addresses";
import type { ChatKey } from "../domain/paths";
import { AgentField, ChatField } from "../domain/pickers";
import { useDraft } from "../forms/draft";
import { More, TextField } from "../forms/fields";
import { Form } from "../forms/Form";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { chooseAccount, CONNECTOR_ACCOUNTS } from "./accounts";
import type { Ends } from "./ConnectButton";
import { Connected } from "./Connected";
import { plan, SITUATION, type Answers, type Situation } from "./plan";
import { Questions } from "./Questions";
import { Review } from "./Review";

const STEPS = ["Chat and agent", "Sharing", "Review"];

export default function ConnectDialog({ ends, onClose }: { ends: Ends; onClose: () => void }) {
  const request = useRequest();

  const { isBusy, error, execute, clearError } = useAction();
  const draft = useDraft<Answers>(`connect ${ends.chat?.account} ${ends.chat?.jid} ${ends.agent}`, {
    chat: { jid: ends.chat?.jid ?? "", account: ends.chat?.account ?? "" },
    chatName: null,
    agent: ends.agent ?? "",
    shareMemory: null,
    shareConversation: null,
    ownAgent: null,
    senderPolicy: null,
    engage: "MENTION",
    sessionMode: "SHARED",
  });
  // Each step ends by fetching what the next one shows.
  const [situation, setSituation] = useState<Situation>();
  const [preview, setPreview] = useState<ResultOf<typeof PREVIEW>["previewChanges"]>();
  const [saved, setSaved] = useState<{ chat: ChatKey; agent: string }>();
  const runUndoable = useUndoable();
  // The account of the platform's only bot is not stored in the draft, since the chat may yet be changed.
  const [account, setAccount] = useState("");
  const { bind, set } = draft;
  const answers = situation ? { ...draft.values, chat: { ...draft.values.chat, account } } : draft.values;
  const planned = situation && plan(answers, situation);
  const step = preview ? 2 : situation ? 1 : 0;

  async function loadSituation() {
    const typed = answers.agent.trim();
    const agent = /^[a-z0-9][a-z0-9_-]*$/.test(typed) ? typed : toSlug(typed);
    const { connectors } = await request(CONNECTOR_ACCOUNTS, {});
    const chat = { ...answers.chat, account: chooseAccount(answers.chat, connectors) };
    const found = await request(SITUATION, { ...chatArguments(chat), agent });
    if (found.chat?.wirings.nodes.some((wiring) => wiring.agentGroup.slug === agent)) {
      throw new RequestError({ message: "This chat is already wired to this agent.", field: "agent" });
    }
    setAccount(chat.account);
    setSituation({ ...found, connectors, loadedAt: new Date().toISOString() });
  }

  async function advance() {
    if (!planned) return loadSituation();
    const { changes } = planned;
    const loadPreview = async () => (await request(PREVIEW, { changes })).previewChanges;
    if (!preview) return setPreview(await loadPreview());
    try {
      await runUndoable(() => request(APPLY_CHANGES, { changes, fingerprint: preview.fingerprint }), "Wired");
    } catch (error) {
      if (!(error instanceof RequestError && error.error.code === "CONFLICT")) throw error;
      // If the changes themselves conflict, this request fails with the same error.
      setPreview(await loadPreview());
      throw new RequestError({
        message: "Nothing was saved, because what this chat would share has changed. Review it again.",
      });
    }
    setSaved({ chat: { ...answers.chat, jid: normalizeSearch(answers.chat.jid) }, agent: planned.agent });
    draft.discard();
  }

  function back() {
    clearError();
    if (preview) return setPreview(undefined);
    setSituation(undefined);
    set({ shareMemory: null, shareConversation: null, senderPolicy: null });
  }

  function cancel() {
    draft.discard();
    onClose();
  }

  if (saved && situation) return <Connected {...saved} connectors={situation.connectors} onClose={onClose} />;

  const actions = (
    <>
      <Button onClick={situation ? back : cancel}>{situation ? "Back" : "Cancel"}</Button>
      <Button type="submit" kind="primary" disabled={isBusy}>
        {preview ? "Connect" : "Continue"}
      </Button>
    </>
  );
  return (
    <Dialog title="Connect a chat" onClose={onClose}>
      <ol className="steps">
        {STEPS.map((title, index) => (
          <li key={title} aria-current={index === step ? "step" : undefined}>
            {title}
          </li>
        ))}
      </ol>
      <Form isModal onSubmit={() => execute(advance)} error={error} actions={actions}>
        {!situation || !planned ? (
          <>
            <ChatField
              label="Chat"
              required
              hint="The platform, a colon and the chat's id there: tg:123, slack:C01, github:acme/shop."
              {...bind("chat")}
            />
            <AgentField
              label="Agent"
              required
              placeholder="Search, or name a new one"
              hint="A name that is not taken creates an agent."
              {...bind("agent")}
            />
            <More title="Name and account" isOpen={error?.field === "account"}>
              <TextField label="Name, if the chat is new" {...bind("chatName")} />
              <TextField
                label="Account"
                name="account"
                placeholder="The platform's only bot, or default"
                hint="Which bot, if you have several on the platform."
                value={answers.chat.account}
                onChange={(account) => set({ chat: { ...answers.chat, account: account ?? "" } })}
              />
            </More>
          </>
        ) : preview ? (
          <Review {...{ answers, situation, preview }} plan={planned} />
        ) : (
          <Questions
            {...{ draft, situation }}
            plan={planned}
            setPartner={(partner) => setSituation({ ...situation, partner })}
          />
        )}
      </Form>
    </Dialog>
  );
}
