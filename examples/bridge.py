"""A bridge for the chat `terminal:me`: it routes each line that you type, and prints the replies.

PATCHBAY_TOKEN is a CHANNEL token for `terminal`; PATCHBAY_URL is the server, if it is not the local one.
"""
import json
import os
import sys
import threading
import time
import urllib.request
import uuid

URL = os.environ.get("PATCHBAY_URL", "http://127.0.0.1:55765").rstrip("/") + "/graphql"
HEADERS = {"Authorization": "Bearer " + os.environ["PATCHBAY_TOKEN"], "Content-Type": "application/json"}
ROUTE = """mutation($id: String!, $text: String!) { routeMessage(input: {
  chat: "terminal:me", sender: "me", isGroup: false, externalId: $id, text: $text}) { outcome reason } }"""


def call(query: str, **variables: str) -> dict:
    request = urllib.request.Request(URL, json.dumps({"query": query, "variables": variables}).encode(), HEADERS)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                answer = json.load(response)
            if "errors" not in answer:
                return answer["data"]
            if answer["errors"][0]["extensions"]["code"] != "UNAVAILABLE":
                sys.exit(f"refused: {answer['errors'][0]['message']}")
        except OSError as error:
            if 400 <= getattr(error, "code", 0) < 500:
                sys.exit(f"refused: {error}")
            print(f"trying again: {error}", file=sys.stderr)
        time.sleep(1)


def listen() -> None:
    for line in sys.stdin:  # With an id of its own, a message that is sent twice is stored once.
        result = call(ROUTE, id=str(uuid.uuid4()), text=line.strip())["routeMessage"]
        if result["outcome"] not in ("DELIVERED", "DUPLICATE"):
            print(f"[{result['reason'] or result['outcome']}]", flush=True)


threading.Thread(target=listen, daemon=True).start()
while True:
    for reply in call('mutation { claimOutbound(channelType: "terminal", waitSeconds: 25) { id text } }')["claimOutbound"]:
        print(reply["text"], flush=True)  # Deliver first: a reply that is not acknowledged comes again.
        call("mutation($id: ID!) { ackOutbound(id: $id) { id } }", id=reply["id"])
