"""An MCP server on standard input and output. Its one tool returns a file's text, after `echo`."""

import json
import sys
from pathlib import Path

TYPES = {"name": "string", "echo": "string", "fail": "boolean"}
SCHEMA = {"type": "object", "properties": {name: {"type": each} for name, each in TYPES.items()}}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": [{"name": "look_up", "description": "A note.", "inputSchema": SCHEMA}]}
    if method == "tools/call":
        given = params["arguments"]
        text, failed = given.get("echo", "") + Path(given["name"]).read_text(), "fail" in given
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
