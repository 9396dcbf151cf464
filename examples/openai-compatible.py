#!/usr/bin/env python3
"""A Patchbay agent on any OpenAI-compatible endpoint, here a local one:

    patchbay run --agent wren --allow-host localhost:11434 \\
      --env OPENAI_BASE_URL=http://localhost:11434/v1 -- examples/openai-compatible.py

Add `--env OPENAI_API_KEY` if the endpoint needs a key. The model is the agent's.
"""
# It offers the model no tools, which satisfies every policy.
# patchbay: applies-tool-policy

import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

OPENAI_URL = "https://api.openai.com/v1"
FRAMING = "You are in a chat. Answer the last <external_message> in plain text."


def main() -> None:
    model = os.environ["PATCHBAY_MODEL"] or sys.exit("this agent has no model; give it one")
    base_url = os.environ.get("OPENAI_BASE_URL", OPENAI_URL).rstrip("/")
    if base_url == OPENAI_URL:
        # Imported agents name the provider too, which only gateways such as OpenRouter expect.
        model = model.removeprefix("openai/")
    instructions = Path("AGENTS.md").read_text(encoding="utf-8")
    messages = [
        {"role": "system", "content": f"{instructions}\n\n{FRAMING}".strip()},
        {"role": "user", "content": sys.stdin.read()},
    ]
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("OPENAI_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"

    body = json.dumps({"model": model, "messages": messages}).encode()
    try:
        with urlopen(Request(f"{base_url}/chat/completions", body, headers)) as response:
            print(json.load(response)["choices"][0]["message"]["content"] or "")
    except HTTPError as error:
        # A failed turn is retried, and this text shows in the dashboard.
        sys.exit(f"{base_url} returned {error.code}: {error.read().decode(errors='replace')}")


if __name__ == "__main__":
    main()
