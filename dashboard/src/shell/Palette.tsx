import { useState } from "react";
import { useLocation } from "wouter";
import { useIsAdmin } from "../api/viewer";
import { paths } from "../domain/paths";
import { useAgentSuggestions, useChatSuggestions } from "../domain/pickers";
import { useSuggestions } from "../forms/Suggestions";
import { Dialog } from "../ui/Dialog";
import { NoMatch } from "../ui/states";
import { pagesFor } from "./pages";

export function Palette({ onClose }: { onClose: () => void }) {
  const [text, setText] = useState("");
  const [, navigate] = useLocation();
  function go(href: string) {
    onClose();
    navigate(href);
  }
  const pages = pagesFor(useIsAdmin())
    .filter(({ title }) => title.toLowerCase().includes(text.trim().toLowerCase()))
    .map(({ title, href, icon: Icon }) => ({ key: href, icon: <Icon />, label: title, choose: () => go(href) }));
  const agents = useAgentSuggestions(text || null, (agent) => go(paths.agent(agent.slug)));
  const chats = useChatSuggestions(text || null, (chat) => go(paths.chat(chat)));
  const isPending = agents.isPending || chats.isPending;
  const { input, list } = useSuggestions(
    {
      suggestions: [...pages, ...agents.suggestions, ...chats.suggestions],
      isPending: isPending && pages.length === 0,
    },
    true,
  );
  return (
    <Dialog title="Jump to" onClose={onClose}>
      <div className="stack tight">
        <input
          className="input"
          aria-label="A page, an agent or a chat"
          placeholder="A page, an agent or a chat"
          value={text}
          onChange={(event) => setText(event.target.value)}
          {...input}
        />
        {list || (!isPending && <NoMatch />)}
      </div>
    </Dialog>
  );
}
