import {
  Activity,
  BellRing,
  Bot,
  Cable,
  CalendarClock,
  ChartColumn,
  CircleHelp,
  Inbox,
  KeyRound,
  MessageSquareText,
  MessagesSquare,
  Plug,
  Settings,
  ShieldCheck,
  Split,
  SquareTerminal,
  Users,
  Waypoints,
} from "lucide-react";
import AccountsPage from "../accounts/AccountsPage";
import ActivityPage from "../activity/ActivityPage";
import AgentsPage from "../agents/AgentsPage";
import AttentionPage from "../attention/AttentionPage";
import ChatsPage from "../chats/ChatsPage";
import ConsoleOnDemand from "../console/ConsoleOnDemand";
import InboxPage from "../inbox/InboxPage";
import MapPage from "../map/MapPage";
import PeoplePage from "../people/PeoplePage";
import PoliciesPage from "../policies/PoliciesPage";
import ReportsPage from "../reports/ReportsPage";
import RulesPage from "../rules/RulesPage";
import SchedulesPage from "../schedules/SchedulesPage";
import SessionsPage from "../sessions/SessionsPage";
import SettingsPage from "../settings/SettingsPage";
import TokensPage from "../tokens/TokensPage";
import WhyPage from "../why/WhyPage";
import WiringsPage from "../wirings/WiringsPage";

/** Every page, in the order of the sidebar. `more` is the rest of its route. */
export const PAGES = [
  { group: "", title: "Map", href: "/", icon: Waypoints, component: MapPage },
  { group: "", title: "Inbox", href: "/inbox", icon: Inbox, component: InboxPage },
  {
    group: "",
    title: "Why?",
    href: "/why",
    more: "/:id?",
    icon: CircleHelp,
    component: WhyPage,
  },
  {
    group: "",
    title: "Needs attention",
    href: "/attention",
    icon: BellRing,
    component: AttentionPage,
  },
  {
    group: "",
    title: "Sessions",
    href: "/sessions",
    more: "/:id?",
    icon: MessageSquareText,
    component: SessionsPage,
  },
  {
    group: "",
    title: "Schedules",
    href: "/schedules",
    icon: CalendarClock,
    component: SchedulesPage,
  },
  {
    group: "",
    title: "Activity",
    href: "/activity",
    more: "/:tab?",
    icon: Activity,
    component: ActivityPage,
  },
  { group: "", title: "Reports", href: "/reports", more: "/:name?", icon: ChartColumn, component: ReportsPage },
  {
    group: "Routing",
    title: "Agents",
    href: "/agents",
    more: "/:slug?/:tab?",
    icon: Bot,
    component: AgentsPage,
  },
  {
    group: "Routing",
    title: "Chats",
    href: "/chats",
    more: "/:tab?",
    icon: MessagesSquare,
    component: ChatsPage,
  },
  {
    group: "Routing",
    title: "Wirings",
    href: "/wirings",
    icon: Cable,
    component: WiringsPage,
  },
  {
    group: "Routing",
    title: "Routing rules",
    href: "/rules",
    icon: Split,
    component: RulesPage,
  },
  { group: "Routing", title: "Policies", href: "/policies", icon: ShieldCheck, component: PoliciesPage },
  {
    group: "Routing",
    title: "Accounts",
    href: "/accounts",
    icon: Plug,
    component: AccountsPage,
  },
  {
    group: "Access",
    title: "People",
    href: "/people",
    icon: Users,
    component: PeoplePage,
  },
  {
    group: "Access",
    title: "Tokens",
    href: "/tokens",
    adminOnly: true,
    icon: KeyRound,
    component: TokensPage,
  },
  {
    group: "System",
    title: "Settings",
    href: "/settings",
    icon: Settings,
    component: SettingsPage,
  },
  {
    group: "System",
    title: "Console",
    href: "/console",
    icon: SquareTerminal,
    component: ConsoleOnDemand,
  },
];

export const pagesFor = (isAdmin: boolean) => PAGES.filter((page) => isAdmin || !page.adminOnly);

export const isAt = (path: string, href: string) => path === href || path.startsWith(`${href}/`);
