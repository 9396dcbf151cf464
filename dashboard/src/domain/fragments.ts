import { graphql } from "../api/graphql";

export const AGENT_REF = graphql(`
  fragment AgentRef on AgentGroup {
    id
    slug
    name
  }
`);

export const CHAT_REF = graphql(`
  fragment ChatRef on MessagingGroup {
    id
    jid
    account
    name
  }
`);

export const PAGE_INFO = graphql(`
  fragment Paging on PageInfo {
    hasNextPage
    endCursor
  }
`);

export const TRIGGER = graphql(`
  fragment Trigger on TriggerRules {
    engage
    error
    pattern
    names
    includeSenders
    excludeSenders
    senderScope
    whenIgnored
    allowBots
    stickySeconds
    stickyThreadSeconds
    debounceMs
  }
`);

export const TRIGGER_SUMMARY = graphql(`
  fragment TriggerSummary on TriggerRules {
    engage
    error
    pattern
    whenIgnored
  }
`);

export const DECISION = graphql(`
  fragment Verdict on Decision {
    agent
    verdict
    stored
    sessionId
    sessionCreated
    routingRuleId
    explanation
  }
`);
