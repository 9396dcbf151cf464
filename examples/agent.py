"""An agent in one loop: claim a turn, think, complete it. Put your model in `think`.

PATCHBAY_TOKEN is an AGENT token; PATCHBAY_URL is the server, if it is not the local one.
"""
import json
import os
import sys
import time
import urllib.request

URL = os.environ.get("PATCHBAY_URL", "http://127.0.0.1:55765").rstrip("/") + "/graphql"
HEADERS = {"Authorization": "Bearer " + os.environ["PATCHBAY_TOKEN"], "Content-Type": "application/json"}
CLAIM = """mutation { claimTurns(limit: 1, waitSeconds: 25) {
  id instructions prompt tools { profile allow deny } deliveries { wake message { text } } } }"""
COMPLETE = "mutation($id: ID!, $text: String!) { completeTurn(id: $id, replies: [{text: $text}]) { id } }"


def call(query: str, **variables: str) -> dict:
    """Both calls are safe to repeat, so an outage is handled by retrying."""
    request = urllib.request.Request(URL, json.dumps({"query": query, "variables": variables}).encode(), HEADERS)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                result = json.load(response)
            error = result.get("errors", [None])[0]
            if not error or error["extensions"]["code"] == "LEASE_LOST":  # Another worker has that turn now.
                return result.get("data")
            if error["extensions"]["code"] != "UNAVAILABLE":
                sys.exit(f"rejected: {error['message']}")
        except OSError as error:
            if 400 <= getattr(error, "code", 0) < 500:
                sys.exit(f"rejected: {error}")
            print(f"retrying: {error}", file=sys.stderr)
        time.sleep(1)


def think(turn: dict) -> str:
    """A real agent gives its model turn["instructions"] and turn["prompt"], and applies turn["tools"]."""
    return "\n".join("You said: " + d["message"]["text"] for d in turn["deliveries"] if d["wake"])


while True:
    for turn in call(CLAIM)["claimTurns"]:
        call(COMPLETE, id=turn["id"], text=think(turn))
