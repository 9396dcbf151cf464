#!/bin/bash
# Claude Code as a Patchbay agent, with the agent's model and tool policy:
#
#   patchbay run --agent wren --env ANTHROPIC_API_KEY --allow-host api.anthropic.com \
#     --mount "$(command -v claude):/opt/claude/claude" -- examples/claude-code.sh
#
# It finds the instructions and skills in its working directory by itself.
# patchbay: applies-tool-policy
set -euo pipefail
export PATH="$PATH:/opt/claude" CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1

# Claude Code ignores a name that it does not know. Under a policy it gets only tools from this
# list, so a tool that a later release adds cannot bypass a denial.
KNOWN_TOOLS="Agent Bash Edit Glob Grep NotebookEdit Read Skill TodoWrite WebFetch WebSearch Write"

reject_policy() {
  echo "cannot apply the agent's tool policy: $1" >&2
  exit 78
}

# Usage: has_line LINES LINE
has_line() { [[ $'\n'$1$'\n' == *$'\n'"$2"$'\n'* ]]; }

# Usage: check_rule allow|deny RULE. Accepts only the rules that Claude Code enforces.
check_rule() {
  case $1:$2 in
    *:\* | *:mcp__?* | *:Edit\(?*\) | *:WebFetch\(domain:?*\) | deny:Bash\(?*\) | deny:Read\(?*\)) ;;
    allow:Bash\(?*\))
      # Claude Code runs commands such as `cat` and `ls` without any rule.
      if ! has_line "$PATCHBAY_ALLOWED_TOOLS" Read || has_line "$PATCHBAY_DENIED_TOOLS" Read; then
        reject_policy "\`$2\` also permits read-only commands, so Read must be allowed too"
      fi
      ;;
    *\(*) reject_policy "Claude Code does not enforce the pattern \`$2\` in \`$1\`" ;;
    *) has_line "${KNOWN_TOOLS// /$'\n'}" "$2" || reject_policy "\`$2\` in \`$1\` is not one of: $KNOWN_TOOLS" ;;
  esac
}

args=(--print --add-dir "$PATCHBAY_SESSION_DIR")
args+=(--append-system-prompt "$(cat PATCHBAY.md)

PATCHBAY_MEMORY_DIR is $PATCHBAY_MEMORY_DIR, PATCHBAY_IPC_DIR is $PATCHBAY_IPC_DIR, and HOME is $HOME.")
# Claude Code's own timers would end with this process, and never fire.
args+=("--disallowedTools=CronCreate,ScheduleWakeup")

if [[ $PATCHBAY_MODEL ]]; then
  args+=("--model=${PATCHBAY_MODEL#anthropic/}")
fi

if [[ $PATCHBAY_TOOL_PROFILE && $PATCHBAY_TOOL_PROFILE != full ]]; then
  reject_policy "Claude Code has no profile \`$PATCHBAY_TOOL_PROFILE\`; list the tools in \`allow\` instead"
fi
# Edits need no approval, so that it can keep notes; the sandbox limits where it can write.
permission_mode=acceptEdits
allowed_names=${KNOWN_TOOLS// /$'\n'}
if [[ $PATCHBAY_ALLOWED_TOOLS ]] && ! has_line "$PATCHBAY_ALLOWED_TOOLS" '*'; then
  permission_mode=dontAsk allowed_names=
fi
while IFS= read -r rule; do
  [[ $rule && $rule != '*' ]] || continue
  check_rule allow "$rule"
  args+=("--allowedTools=$rule")
  allowed_names+=$'\n'${rule%%(*}
done <<<"$PATCHBAY_ALLOWED_TOOLS"
while IFS= read -r rule; do
  [[ $rule ]] || continue
  check_rule deny "$rule"
  args+=("--disallowedTools=$rule")
done <<<"$PATCHBAY_DENIED_TOOLS"
args+=("--permission-mode=$permission_mode")

if [[ $PATCHBAY_ALLOWED_TOOLS$PATCHBAY_DENIED_TOOLS ]]; then
  tools=
  for tool in $KNOWN_TOOLS; do
    if has_line "$PATCHBAY_DENIED_TOOLS" "$tool" || has_line "$PATCHBAY_DENIED_TOOLS" '*'; then continue; fi
    if has_line "$allowed_names" "$tool"; then tools+=${tools:+,}$tool; fi
  done
  # The model can write to HOME, so it could add hooks or MCP servers there that run any command.
  args+=("--tools=$tools" --setting-sources=project --strict-mcp-config)
  if [[ -f .mcp.json ]]; then args+=(--mcp-config=.mcp.json); fi
fi

# It prints errors to standard output, and the dashboard shows only standard error.
if reply=$(claude "${args[@]}" "$@"); then
  printf '%s\n' "$reply"
else
  status=$?
  printf '%s\n' "$reply" >&2
  exit "$status"
fi
