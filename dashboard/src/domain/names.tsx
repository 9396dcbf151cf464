import {
  Gamepad2,
  GitPullRequest,
  Hash,
  Mail,
  MessageSquare,
  Phone,
  Send,
  SquareKanban,
  Webhook,
  type LucideIcon,
} from "lucide-react";
import type { CSSProperties, ReactNode } from "react";
import { Link } from "wouter";
import { Badge } from "../ui/display";
import { namedAccount, paths, type ChatKey } from "./paths";
import { levelTerm, type Term } from "./vocabulary";

const PLATFORMS = new Map<string, { icon: LucideIcon; hue: number }>([
  ["tg", { icon: Send, hue: 235 }],
  ["telegram", { icon: Send, hue: 235 }],
  ["slack", { icon: Hash, hue: 340 }],
  ["discord", { icon: Gamepad2, hue: 280 }],
  ["whatsapp", { icon: Phone, hue: 150 }],
  ["email", { icon: Mail, hue: 25 }],
  ["webhook", { icon: Webhook, hue: 190 }],
  ["linear", { icon: SquareKanban, hue: 265 }],
  ["github", { icon: GitPullRequest, hue: 60 }],
]);

const hueOf = (text: string) => [...text].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0)) % 360, 7);
const tinted = (hue: number) => ({ "--hue": hue }) as CSSProperties;
const graphemes = new Intl.Segmenter();

export const getPlatform = (address: string) => address.slice(0, address.indexOf(":"));

export function PlatformIcon({ address }: { address: string }) {
  const platform = getPlatform(address);
  const { icon: Icon, hue } = PLATFORMS.get(platform) ?? { icon: MessageSquare, hue: hueOf(platform) };
  return (
    <span className="avatar" style={tinted(hue)}>
      <Icon />
    </span>
  );
}

export function Initial({ name, seed = name }: { name: string; seed?: string }) {
  const letter = graphemes.segment(name).containing(0)?.segment.toUpperCase();
  return <span className="avatar round" aria-hidden data-letter={letter} style={tinted(hueOf(seed))} />;
}

interface NameProps {
  icon?: ReactNode;
  title: string;
  detail?: string | null;
}

export function Name({ icon, title, detail }: NameProps) {
  return (
    <span className="name">
      {icon}
      <span>
        <b className="truncate" title={title}>
          {title}
        </b>
        {detail && detail !== title && <small className="truncate">{detail}</small>}
      </span>
    </span>
  );
}

export interface Agent {
  slug: string;
  name: string;
}

export interface Chat extends ChatKey {
  name?: string | null;
}

export const chatTitle = (chat: Chat) => chat.name ?? chat.jid;
export const chatAddress = (chat: ChatKey) => [chat.jid, namedAccount(chat.account)].filter(Boolean).join(" · ");

export function AgentName({ agent, detail = agent.slug }: { agent: Agent; detail?: string }) {
  return <Name icon={<Initial name={agent.name} seed={agent.slug} />} title={agent.name} detail={detail} />;
}

export function ChatName({ chat }: { chat: Chat }) {
  return <Name icon={<PlatformIcon address={chat.jid} />} title={chatTitle(chat)} detail={chatAddress(chat)} />;
}

export function AgentLink({ agent }: { agent: Agent }) {
  return (
    <Link href={paths.agent(agent.slug)} className="name-link">
      <AgentName agent={agent} />
    </Link>
  );
}

export function ChatLink({ chat }: { chat: Chat }) {
  return (
    <Link href={paths.chat(chat)} className="name-link">
      <ChatName chat={chat} />
    </Link>
  );
}

export function TermBadge({ term }: { term: Term }) {
  return (
    <Badge tone={term.tone} title={term.hint}>
      {term.label}
    </Badge>
  );
}

export function LevelBadge({ level }: { level: number | null }) {
  const term = levelTerm(level);
  return <TermBadge term={{ ...term, label: level ? `${level} · ${term.label}` : term.label }} />;
}
