import { Focus } from "lucide-react";
import { AGENT } from "../agents/agent";
import { AgentForm } from "../agents/AgentForm";
import { useData } from "../api/hooks";
import { CHAT, chatArguments } from "../chats/chat";
import { ChatForm } from "../chats/ChatForm";
import { TakeOverButton } from "../chats/TakeOver";
import { chatTitle } from "../domain/names";
import { paths, type ChatKey } from "../domain/paths";
import { FindingsCard } from "../isolation/Findings";
import { LinkButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Await, Missing } from "../ui/states";

function Links({ focus, page, onFocus }: { focus: string; page: string; onFocus: () => void }) {
  return (
    <>
      <LinkButton icon={Focus} href={focus} onClick={onFocus}>
        Focus
      </LinkButton>
      <LinkButton href={page}>Open</LinkButton>
    </>
  );
}

function AgentDrawer({ slug, onClose }: { slug: string; onClose: () => void }) {
  const loaded = useData(AGENT, { slug });
  return (
    <Dialog
      drawer
      title={loaded.data?.agent?.name ?? slug}
      onClose={onClose}
      actions={<Links onFocus={onClose} focus={paths.agentOnMap(slug)} page={paths.agent(slug)} />}
    >
      <FindingsCard filter={{ agent: slug }} />
      <Await loaded={loaded}>
        {({ agent }) => (agent ? <AgentForm agent={agent} onSaved={onClose} /> : <Missing what="agent" />)}
      </Await>
    </Dialog>
  );
}

function ChatDrawer({ address, onClose }: { address: ChatKey; onClose: () => void }) {
  const loaded = useData(CHAT, chatArguments(address));
  const chat = loaded.data?.chat;
  const actions = (
    <>
      {chat && <TakeOverButton chat={chat} />}
      <Links onFocus={onClose} focus={paths.chatOnMap(address)} page={paths.chat(address)} />
    </>
  );
  return (
    <Dialog drawer title={chatTitle(chat ?? address)} onClose={onClose} actions={actions}>
      <FindingsCard filter={chatArguments(address)} />
      <Await loaded={loaded}>
        {({ chat }) => (chat ? <ChatForm chat={chat} onSaved={onClose} /> : <Missing what="chat" />)}
      </Await>
    </Dialog>
  );
}

/** Edits the agent with this slug, or this chat, without leaving the map. */
export default function NodeDrawer({ node, onClose }: { node: string | ChatKey; onClose: () => void }) {
  return typeof node === "string" ? (
    <AgentDrawer slug={node} onClose={onClose} />
  ) : (
    <ChatDrawer address={node} onClose={onClose} />
  );
}
