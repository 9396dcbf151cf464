import { Split } from "lucide-react";
import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { ChangePreview } from "../changes/ChangePreview";
import { AGENT_REF, PAGE_INFO, TRIGGER_SUMMARY } from "../domain/fragments";
import { AgentLink, TermBadge } from "../domain/names";
import { SENDER_POLICIES, SESSION_MODES } from "../domain/vocabulary";
import { AddButton } from "../forms/AddButton";
import { DateTime } from "../ui/display";
import { useParam } from "../ui/hooks";
import { ListPage } from "../ui/ListPage";
import { Empty } from "../ui/states";
import { describeTrigger } from "../wirings/trigger";
import { CONDITIONS, describeRule } from "./conditions";
import { NEW_RULE, RuleFields } from "./RuleFields";

const RULES = graphql(
  `
    query Rules($search: String, $after: String, $orderBy: RouteOrder) {
      page: routingRules(filter: { search: $search }, after: $after, orderBy: $orderBy) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          createdAt
          enabled
          priority
          sessionMode
          senderPolicy
          ...Conditions
          triggerRules {
            ...TriggerSummary
          }
          agentGroup {
            ...AgentRef
          }
        }
      }
    }
  `,
  [PAGE_INFO, CONDITIONS, TRIGGER_SUMMARY, AGENT_REF],
);
const CREATE = graphql(`
  mutation CreateRule($input: CreateRoutingRuleInput!) {
    createRoutingRule(input: $input) {
      id
    }
  }
`);

function NewRuleButton() {
  const request = useRequest();
  return (
    <AddButton
      primary
      title="New rule"
      verb="Create rule"
      done="Created"
      initial={NEW_RULE}
      run={(input) => request(CREATE, { input })}
    >
      {(draft) => (
        <>
          <RuleFields draft={draft} />
          <ChangePreview changes={!!draft.values.agent && [{ createRoutingRule: draft.values }]} />
        </>
      )}
    </AddButton>
  );
}

export default function RulesPage() {
  const [, open] = useParam("rule", { replace: false });
  return (
    <ListPage
      title="Routing rules"
      summary="Who handles a chat that has no wiring. The first that matches wins"
      actions={<NewRuleButton />}
      query={RULES}
      onOpen={({ id }) => open(id)}
      empty={
        <Empty icon={Split} title="No routing rules">
          Messages from chats without a wiring are dropped. A rule hands them to an agent by platform, account or
          sender.
        </Empty>
      }
      columns={[
        {
          title: "Matches",
          kind: "fluid",
          cell: (rule) => (
            <button type="button" className="name-link" onClick={() => open(rule.id)}>
              <b className="truncate">{describeRule(rule)}</b>
            </button>
          ),
        },
        { title: "Agent", kind: "fluid", cell: (rule) => <AgentLink agent={rule.agentGroup} /> },
        {
          title: "Wakes",
          kind: "fluid detail",
          cell: (rule) => <span className="truncate">{describeTrigger(rule)}</span>,
        },
        {
          title: "Who may speak",
          kind: "detail",
          cell: (rule) => <TermBadge term={SENDER_POLICIES[rule.senderPolicy]} />,
        },
        { title: "Sessions", kind: "detail", cell: (rule) => SESSION_MODES[rule.sessionMode].label },
        { title: "Priority", kind: "detail", sortField: "PRIORITY", cell: (rule) => rule.priority },
        {
          title: "Created",
          kind: "detail",
          sortField: "CREATED_AT",
          cell: ({ createdAt }) => <DateTime at={createdAt} />,
        },
      ]}
    />
  );
}
