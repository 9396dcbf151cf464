# The demo's agent. It has no model, so it says what its conversation and its memory hold.
export LC_ALL=C
listed() { awk 'NR > 1 { printf " and " } { printf "%s", $0 }'; }

sed -n '/^<external_message/,/^<\/external_message>/s|^  <chat_jid>\(.*\)</chat_jid>$|\1|p' > ~/heard
count=$(grep -c . ~/heard)
if [ "$count" -eq 1 ]; then
  printf 'This is the first that I hear in this conversation.'
else
  printf 'I have %s messages in mind, from %s.' "$count" "$(sort -u ~/heard | listed)"
fi

notes="$PATCHBAY_MEMORY_DIR/chats"
sort -u ~/heard >> "$notes"
elsewhere=$(sort -u "$notes" | grep -vxFf ~/heard | listed)
if [ -n "$elsewhere" ]; then
  printf ' My memory has notes from %s.' "$elsewhere"
fi
