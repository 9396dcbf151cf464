"""An ACP agent that runs the last message of a prompt as Python. Its arguments are capabilities."""
import html, json, os, queue, re, subprocess, sys, threading, time, uuid

CAPABILITIES, PROCESS_ID = sys.argv[1:], uuid.uuid4().hex
requests, responses, output_lock = {}, queue.Queue(), threading.Lock()
cancelled, follow_ups = threading.Event(), queue.Queue()


def send(**message):
    with output_lock:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def send_update(kind, **fields):
    send(method="session/update", params={"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}})


def say(*values, kind="agent_message_chunk"):
    send_update(kind, content={"type": "text", "text": " ".join(map(str, values))})


def request_permission(name, kind="other"):
    options = [{"optionId": it, "name": it, "kind": it} for it in ["allow_always", "allow_once", "reject_once"]]
    call = {"toolCallId": uuid.uuid4().hex, "name": name, "kind": kind, "title": "Run it", "rawInput": {"path": "/a"}}
    send(id=call["toolCallId"], method="session/request_permission", params={"sessionId": session_id, "toolCall": call, "options": options})
    outcome = responses.get()["result"]["outcome"]
    return outcome.get("optionId", outcome["outcome"])


def call_tool(name, **arguments):
    config = requests[open_method]["mcpServers"][0]
    server = subprocess.Popen([config["command"], *config["args"]], stdin=-1, stdout=-1, text=True)
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for message in [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
    ]:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        response = "id" in message and json.loads(server.stdout.readline())
    server.communicate()
    result = response.get("result")
    return ("error: " * result["isError"] + result["content"][0]["text"]) if result else response["error"]["message"]


def get_text(prompt):
    return "".join(block.get("text", "") for block in prompt)


def run_prompt(request_id, prompt):
    result = {"stopReason": "end_turn"}
    code = html.unescape(re.findall("<content>(.*?)</content>", get_text(prompt), re.S)[-1])
    try:
        exec(code, {**globals(), "prompt": prompt, "result": result})
    except Exception as error:
        return send(id=request_id, error={"code": -32603, "message": repr(error)})
    send(id=request_id, result={"stopReason": "cancelled"} if cancelled.is_set() else result)


for line in sys.stdin:
    message = json.loads(line)
    method, params, result = message.get("method"), message.get("params"), {}
    requests[method] = params
    if method is None:
        responses.put(message)
    elif method == "session/cancel":
        cancelled.set()
    elif method == "session/prompt":
        cancelled.clear()
        threading.Thread(target=run_prompt, args=(message["id"], params["prompt"]), daemon=True).start()
    elif method == "session/resume" and "lost" in CAPABILITIES:
        send(id=message["id"], error={"code": -32002, "message": "no such session"})
    else:
        if method == "initialize":
            features = {name: {} for name in ["resume", "systemPrompt"] if name in CAPABILITIES}
            result["protocolVersion"], result["_meta"] = 1, {"steering": {"supported": "steering" in CAPABILITIES}}
            result["agentCapabilities"] = {
                "loadSession": "load" in CAPABILITIES, "sessionCapabilities": features, "promptCapabilities": {"image": True},
            }
        elif method == "_session/steering":
            follow_ups.put(get_text(params["prompt"]))
            result["outcome"] = "injected"
        else:
            open_method, session_id = method, params.get("sessionId", uuid.uuid4().hex)
            result["sessionId"] = session_id
            if method == "session/load":
                say("replayed history")
        send(id=message["id"], result=result)
