# yaml-language-server: $schema=../docs/topology.schema.json
settings:
  globalInstructions: Answer briefly.

agents:
  desk:
    name: Help desk
    classificationCeiling: public
    escalationMarker: "[ESCALATE]"
    reset: { idleMinutes: 1440 }
    instructions: |
      You answer customers.
      End with [ESCALATE] when a person should take over.
  wren:
    tools: { profile: full, deny: [WebFetch] }
    isMain: true
    links: [desk]

accounts:
  - channelType: slack
    classification: internal

chats:
  # The repository and the team's channel are one conversation.
  - chat: github:example/lantern
    classification: internal
    wirings:
      wren:
        sessionMode: agent-shared
        triggerRules: { engage: always }
  - chat: slack:C0ENG
    name: Engineering
    senderPolicy: strict
    aliases: [{ chat: "slack:C0OLDENG" }]
    admittedSenders: ["slack:U0GUEST"]
    wirings:
      wren:
        sessionMode: agent-shared
        triggerRules: { names: [wren], whenIgnored: accumulate }

# Anyone may write to the Telegram bot, and gets a conversation of their own.
rules:
  - agent: desk
    channelType: telegram
    isGroup: false
    senderPolicy: public

people:
  - identities: ["github:1001", "slack:U0OWNER"]
    roles: [{ role: owner }]

policies:
  # No agent may receive both a public chat and a restricted one.
  restricted:
    first: {classification: public}
    second: {classification: restricted}
