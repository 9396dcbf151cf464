import { CircleHelp, SendHorizontal } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, useLocation, useParams } from "wouter";
import { graphql, type Schema } from "../api/graphql";
import { useData, useRequest } from "../api/hooks";
import { toBareSender } from "../domain/addresses";
import { DECISION } from "../domain/fragments";
import { namedAccount, paths } from "../domain/paths";
import { ChatField } from "../domain/pickers";
import { ChatKindField, ListField, More, SwitchField, TextArea, TextField } from "../forms/fields";
import { FormDialog } from "../forms/FormDialog";
import { DialogButton } from "../ui/Button";
import { Callout, Card } from "../ui/display";
import { useDebounced } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Empty, Loading } from "../ui/states";
import { Explanation } from "./Explanation";
import { PastMessage } from "./PastMessage";
import { trialAt, trialPath } from "./trial";

const EXPLAIN = graphql(
  `
    query Explain($input: MessageInput!) {
      explainRoute(input: $input) {
        outcome
        reason
        decisions {
          ...Verdict
        }
      }
    }
  `,
  [DECISION],
);
const ROUTE = graphql(`
  mutation Route($input: MessageInput!) {
    routeMessage(input: $input) {
      messageId
    }
  }
`);

/** A message without a sender is dropped in most chats, which says nothing about their wirings. */
const DEFAULT_SENDER = "test-sender";

function SendButton({ input }: { input: Schema<"MessageInput"> }) {
  const request = useRequest();
  const [, navigate] = useLocation();
  async function send() {
    const { messageId } = (await request(ROUTE, { input })).routeMessage;
    if (messageId) navigate(paths.message(messageId));
  }
  const confirm = (close: () => void) => (
    <FormDialog title="Route this message for real?" verb="Route it" run={send} onClose={close}>
      <p className="prose">
        It is stored as if it had come from {input.sender ?? "nobody"} in {input.chat}. An agent that wakes will answer
        there.
      </p>
    </FormDialog>
  );
  return (
    <DialogButton icon={SendHorizontal} dialog={confirm}>
      Route it for real
    </DialogButton>
  );
}

function TryMessage() {
  // The URL and the history entry hold what was typed, so Back restores it.
  const [values, setValues] = useState(() => ({
    ...trialAt(new URLSearchParams(location.search)),
    text: (history.state?.text ?? null) as string | null,
  }));
  const set = (change: Partial<typeof values>) => setValues((current) => ({ ...current, ...change }));
  const bind = <Key extends keyof typeof values>(name: Key) => ({
    value: values[name],
    onChange: (value: (typeof values)[Key]) => set({ [name]: value }),
  });
  const trial = useDebounced(values, 120);
  const { isAnonymous, sender, text, ...rest } = trial;
  const input = {
    ...rest,
    text: text ?? "",
    sender: isAnonymous ? null : toBareSender(sender ?? DEFAULT_SENDER, trial.chat),
  };
  const isAddress = /.:./.test(input.chat);
  const { data, error } = useData(EXPLAIN, isAddress ? { input } : null);
  useEffect(() => history.replaceState({ text: trial.text }, "", trialPath(trial)), [trial]);

  return (
    <Page
      title="Why?"
      summary="See what a message would do, without sending it"
      actions={data && <SendButton input={input} />}
    >
      <div className="padded split aside-left">
        <Card title="Message">
          <ChatField
            label="Chat"
            value={{ jid: values.chat, account: values.account ?? "" }}
            onChange={({ jid, account }) => set({ chat: jid, account: namedAccount(account) || null })}
            hint={values.account && `Through the account ${values.account}.`}
          />
          <TextField
            label="Sender"
            placeholder={values.isAnonymous ? "None" : DEFAULT_SENDER}
            disabled={values.isAnonymous}
            hint="Their id or address on the chat's platform."
            {...bind("sender")}
          />
          <TextArea label="Text" {...bind("text")} />
          <SwitchField label="Mentions the bot" {...bind("isMention")} />
          <More title="More about the message">
            <TextField label="Thread" {...bind("threadId")} />
            <TextField label="Account" placeholder="default" {...bind("account")} />
            <ChatKindField label="Kind of chat" none="As the chat is known" {...bind("isGroup")} />
            <TextField label="Guild or workspace" {...bind("space")} />
            <ListField label="Sender's roles on the platform" {...bind("senderRoles")} />
            <SwitchField
              label="Has no sender"
              value={!!values.isAnonymous}
              onChange={(isAnonymous) => set({ isAnonymous })}
            />
            <SwitchField label="From a bot" {...bind("isBot")} />
            <SwitchField label="Context only, like an edit" {...bind("contextOnly")} />
          </More>
        </Card>
        {!isAddress ? (
          <Empty icon={CircleHelp} title="Choose a chat">
            Each wiring's verdict shows here as you type. For a past message, open it from{" "}
            <Link href="/activity">Activity</Link>.
          </Empty>
        ) : data ? (
          <Explanation
            preview
            result={data.explainRoute}
            chat={{ jid: input.chat, account: input.account ?? "" }}
            sender={input.sender}
          />
        ) : error ? (
          <Callout tone="bad" role="alert">
            {error.message}
          </Callout>
        ) : (
          <Loading />
        )}
      </div>
    </Page>
  );
}

export default function WhyPage() {
  const { id } = useParams();
  return id ? <PastMessage id={id} /> : <TryMessage />;
}
