import { print } from "graphql";
import { graphql } from "../api/graphql";

interface Example {
  label: string;
  query: string;
  variables?: object;
}

/** They go through `graphql`, so that the build checks them against the schema. */
const example = (label: string, document: Parameters<typeof print>[0], variables?: object): Example => ({
  label,
  query: print(document),
  variables,
});

const message = { input: { chat: "tg:123", sender: "42", text: "Is the build green?", isMention: true } };

export const EXAMPLES = [
  example(
    "Who hears what",
    graphql(`
      query WhoHearsWhat {
        agentGroups(first: 10) {
          nodes {
            slug
            wirings(first: 10) {
              nodes {
                sessionMode
                messagingGroup {
                  jid
                  name
                }
                triggerRules {
                  engage
                }
              }
            }
          }
        }
      }
    `),
  ),
  example(
    "Explain a message",
    graphql(`
      query ExplainMessage($input: MessageInput!) {
        explainRoute(input: $input) {
          outcome
          reason
          decisions {
            agent
            verdict
            explanation
          }
        }
      }
    `),
    message,
  ),
  example(
    "Latest decisions",
    graphql(`
      query LatestDecisions {
        messages(first: 5) {
          nodes {
            chat
            sender
            outcome
            decisions {
              agent
              verdict
              sessionId
            }
          }
        }
      }
    `),
  ),
  example(
    "Wire a chat",
    graphql(`
      mutation WireChat {
        createAgentGroup(input: { slug: "helper" }) {
          slug
        }
        createMessagingGroup(input: { chat: "tg:123", senderPolicy: PUBLIC }) {
          jid
        }
        createWiring(input: { agent: "helper", chat: "tg:123" }) {
          id
        }
      }
    `),
  ),
  example(
    "Route a message",
    graphql(`
      mutation RouteMessage($input: MessageInput!) {
        routeMessage(input: $input) {
          outcome
          messageId
          decisions {
            agent
            sessionId
          }
        }
      }
    `),
    message,
  ),
  example(
    "Claim a turn",
    graphql(`
      mutation ClaimTurn {
        claimTurns(agent: "helper", limit: 1) {
          id
          instructions
          prompt
        }
      }
    `),
  ),
  example(
    "Answer a turn",
    graphql(`
      mutation AnswerTurn($id: ID!) {
        completeTurn(id: $id, replies: [{ text: "It is green." }]) {
          chat
          status
        }
      }
    `),
    { id: "the id from claimTurns" },
  ),
  example(
    "Watch messages",
    graphql(`
      subscription WatchMessages {
        messageRouted {
          chat
          outcome
          decisions {
            agent
            verdict
          }
        }
      }
    `),
  ),
] as const;
