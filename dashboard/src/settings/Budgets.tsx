import { graphql, type ResultOf, type Schema } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { chatArguments } from "../chats/chat";
import { PAGE_INFO } from "../domain/fragments";
import { chatAddress, Name } from "../domain/names";
import { AgentField, ChatField } from "../domain/pickers";
import { AddButton } from "../forms/AddButton";
import { ConfirmDelete } from "../forms/ConfirmDelete";
import { NumberField, SelectField, TextField } from "../forms/fields";
import { Card } from "../ui/display";
import { formatCount, formatList, formatNumber, formatUsd } from "../ui/format";
import { PagedTable } from "../ui/Table";

const BUDGETS = graphql(
  `
    query Budgets($after: String) {
      page: budgets(first: 10, after: $after) {
        totalCount
        pageInfo {
          ...Paging
        }
        nodes {
          id
          scope
          agent
          chat
          account
          sender
          period
          maxTokens
          maxCostUsd
          usage {
            tokens
            costUsd
          }
        }
      }
    }
  `,
  [PAGE_INFO],
);

const SET = graphql(`
  mutation SetBudget($input: SetBudgetInput!) {
    setBudget(input: $input) {
      id
    }
  }
`);

const DELETE = graphql(`
  mutation DeleteBudget($id: ID!) {
    deleteBudget(id: $id)
  }
`);

type Budget = ResultOf<typeof BUDGETS>["page"]["nodes"][number];

const SCOPES = { AGENT: { label: "Agent" }, CHAT: { label: "Chat" }, SENDER: { label: "Sender" } };
const PERIODS = { DAY: { label: "Day" }, MONTH: { label: "Month" } };

const NEW_BUDGET = {
  scope: "AGENT" as Schema<"BudgetScope">,
  agent: "",
  chat: { jid: "", account: "" },
  sender: null as string | null,
  period: "MONTH" as Schema<"BudgetPeriod">,
  maxTokens: null as number | null,
  maxCostUsd: null as string | null,
};

function toInput({
  scope,
  agent,
  chat,
  sender,
  period,
  maxTokens,
  maxCostUsd,
}: typeof NEW_BUDGET): Schema<"SetBudgetInput"> {
  const subject = { AGENT: agent && { agent }, CHAT: chat.jid && chatArguments(chat), SENDER: sender && { sender } }[
    scope
  ];
  return {
    ...(subject || { each: scope }),
    period,
    maxTokens,
    maxCostUsd: maxCostUsd === null ? null : Number(maxCostUsd),
  };
}

const describeSubject = ({ scope, agent, chat, account, sender }: Budget) =>
  agent ?? sender ?? (chat ? chatAddress({ jid: chat, account: account ?? "" }) : `Each ${scope.toLowerCase()}`);

function describeLimits({ maxCostUsd, maxTokens, period, usage }: Budget) {
  const limits = [
    ...(maxCostUsd === null ? [] : [`${usage ? `${formatUsd(usage.costUsd)} of ` : ""}${formatUsd(maxCostUsd)}`]),
    ...(maxTokens === null
      ? []
      : [`${usage ? `${formatNumber(usage.tokens)} of ` : ""}${formatCount(maxTokens, "token")}`]),
  ];
  return `${formatList(limits) || "No limit"} per ${period.toLowerCase()}`;
}

export function Budgets() {
  const request = useRequest();
  const add = (
    <AddButton
      title="Set a budget"
      verb="Set budget"
      done="Saved"
      initial={NEW_BUDGET}
      run={(values) => request(SET, { input: toInput(values) })}
    >
      {({ bind, values: { scope } }) => (
        <>
          <div className="columns">
            <SelectField label="For" options={SCOPES} {...bind("scope")} />
            <SelectField label="Period" options={PERIODS} {...bind("period")} />
          </div>
          {scope === "AGENT" && <AgentField label="Agent" placeholder="Each agent" {...bind("agent")} />}
          {scope === "CHAT" && <ChatField label="Chat" placeholder="Each chat" {...bind("chat")} />}
          {scope === "SENDER" && (
            <TextField label="Sender" placeholder="Each sender, or one like tg:42" {...bind("sender")} />
          )}
          <div className="columns">
            <TextField
              label="Cost in US dollars"
              type="number"
              min={0}
              step="any"
              placeholder="No limit"
              {...bind("maxCostUsd")}
            />
            <NumberField label="Tokens" min={0} placeholder="No limit" {...bind("maxTokens")} />
          </div>
          <p className="hint">It replaces any budget with the same subject and period.</p>
        </>
      )}
    </AddButton>
  );
  return (
    <Card flush title="Budgets" hint="At its limit, messages wake no agent until the period ends." actions={add}>
      <PagedTable
        query={BUDGETS}
        variables={{}}
        empty={<p className="card-body muted">None, so usage is not limited.</p>}
        columns={[
          {
            title: "Budget",
            kind: "fluid",
            cell: (budget) => <Name title={describeSubject(budget)} detail={describeLimits(budget)} />,
          },
          {
            title: "Actions",
            kind: "actions",
            cell: (budget) => (
              <ConfirmDelete what="budget" run={() => request(DELETE, { id: budget.id })}>
                <p>{describeSubject(budget)} is then no longer limited by it.</p>
              </ConfirmDelete>
            ),
          },
        ]}
      />
    </Card>
  );
}
