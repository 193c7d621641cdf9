"""A loopback stand-in for both model APIs, and what it takes to run the real programs against it.

    with StandIn(lambda asked: asked.candidate(new_files={asked.allowed_paths[0]: TEST})) as api:
        options = ProviderOptions(**api.use("claude", monkeypatch))          # in this process
        subprocess.run(["prc", "fix", *api.flags("codex")], env=os.environ | api.environment())

A script returns a dictionary (the answer), a string (prose), `Status`, `ToolCall`, `CUT` or `HANG`.
"""

import base64
import json
import os
import re
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import missing

KEY = "dummy-key-for-the-stand-in"
PROGRAMS = ("claude", "codex")
INPUT_TOKENS, OUTPUT_TOKENS = 120, 30
CUT = object()  # the stream ends in the middle
HANG = object()  # no answer until the stand-in closes


class Status(NamedTuple):
    code: int


class ToolCall(NamedTuple):
    name: str
    arguments: dict


class Asked(NamedTuple):
    """One request, as the API got it."""

    program: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        messages = [m for m in self.body.get("messages") or self.body["input"] if m.get("role") == "user"]
        parts = [
            m["content"] if isinstance(m["content"], list) else [{"text": m["content"]}] for m in messages
        ]
        return "\n".join(part.get("text", "") for content in parts for part in content)

    @property
    def tools(self):
        """Codex may also offer tools in an item of its input."""
        items = [item for item in self.body.get("input", ()) if item.get("type") == "additional_tools"]
        tools = [*(self.body.get("tools") or ()), *(tool for item in items for tool in item["tools"])]
        return [tool.get("name", tool.get("type")) for tool in tools]

    @property
    def schema(self):
        body = self.body
        return (
            body["text"]["format"]["schema"] if self.program == "codex" else body["tools"][0]["input_schema"]
        )

    @property
    def role(self):
        signs = {"task_id": "author", "risk_flags": "review", "controls": "compliance", "verdict": "reattack"}
        return next(role for field, role in signs.items() if field in self.schema["properties"])

    @property
    def allowed_paths(self):
        return json.loads(re.search(r"^Change or create only these paths: (.*)", self.prompt, re.M)[1])

    def candidate(self, replacements=(), new_files=None, **fields):
        """An author's answer, from (path, search, replace) triples and {path: content}."""
        return answer_to(re.search(r"Task ID: (\w+)", self.prompt)[1], replacements, new_files, **fields)

    def approval(self):
        """A judge's answer that finds nothing wrong."""
        if self.role == "review":
            return {"reason": "It is fine.", "verdict": "approve", "risk_flags": []}
        return {"reason": "No way in.", "verdict": "held"}


def answer_to(task, /, replacements=(), new_files=None, **fields):
    return {
        "schema_version": "prc.agent-output/v0.2",
        "task_id": task,
        "status": "candidate",
        "root_cause": "The cause.",
        "replacements": [
            dict(zip(("path", "search", "replace"), edit, strict=True)) for edit in replacements
        ],
        "new_files": [{"path": path, "content": text} for path, text in (new_files or {}).items()],
        "limitations": [],
        **fields,
    }


def unset():
    """An empty value for each of this environment's variables that could reach a provider."""
    ours = re.compile(
        r"(?i)(ANTHROPIC|CLAUDE|OPENAI|CODEX|AWS|GOOGLE|CLOUD_ML)_.*|.*_(PROXY|CA_CERTS|CERT_FILE)"
    )
    return dict.fromkeys(filter(ours.fullmatch, os.environ), "")


def program(name):
    """The pinned program that .ci/setup installs. Never one from PATH."""
    return os.environ.get(f"PRC_TEST_{name.upper()}") or missing(f"the pinned {name} program")


class StandIn(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.probes, self.closing = script, [], [], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def environment(self):
        """Overrides every variable that prc hands to a provider."""
        url = f"http://127.0.0.1:{self.server_port}"
        keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), KEY)
        return {**unset(), **keys, "OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}

    def use(self, name, monkeypatch):
        """Set the environment, and return the library's options."""
        for variable, value in self.environment().items():
            monkeypatch.setenv(variable, value)
        return {
            "provider": name,
            "provider_executable": program(name),
            "allow_remote_source_processing": True,
        }

    def flags(self, name):
        """The command's options. Run it with `environment()`."""
        return [
            "--provider",
            name,
            "--provider-executable",
            program(name),
            "--allow-remote-source-processing",
        ]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "application/json", b"{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/invoke"):  # on Bedrock, claude first tries which models it may use
            self.server.probes.append(body)
            self.do_GET()
            return
        name = "codex" if self.path.endswith("/responses") else "claude"
        asked = Asked(name, {key.lower(): value for key, value in self.headers.items()}, body)
        self.server.requests.append(asked)
        is_valid = name == "claude" or "format" not in (body.get("text") or {}) or _is_strict(asked.schema)
        answer = self.server.script(asked) if is_valid else Status(400)
        if answer is HANG:
            self.server.closing.wait()
        elif isinstance(answer, Status):
            error = {"type": "error", "error": {"type": "api_error", "message": f"Refused the key {KEY}."}}
            self._send(answer.code, "application/json", json.dumps(error).encode())
        elif self.path.endswith("/invoke-with-response-stream"):
            self._send(
                200, "application/vnd.amazon.eventstream", b"".join(map(_aws_frame, _claude(answer, body)))
            )
        else:
            events = (_codex if name == "codex" else _claude)("Half" if answer is CUT else answer, body)
            frames = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
            self._send(200, "text/event-stream", "".join(frames[:2] if answer is CUT else frames).encode())

    def _send(self, code, kind, data):
        self.send_response(code)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(data)


def _aws_frame(event):
    """One message of AWS's binary event stream."""
    fields = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items())
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def _is_strict(schema):
    """OpenAI's strict mode: every object is closed, and requires all of its properties."""
    if schema.get("type") != "object":
        return "type" in schema and ("items" not in schema or _is_strict(schema["items"]))
    fields = schema["properties"]
    closed = schema.get("additionalProperties") is False and set(schema["required"]) == set(fields)
    return closed and all(map(_is_strict, fields.values()))


def _codex(answer, _):
    if isinstance(answer, ToolCall):
        item = {"type": "function_call", "call_id": "c1", "name": answer.name}
        item["arguments"] = json.dumps(answer.arguments)
    else:
        text = answer if isinstance(answer, str) else json.dumps(answer)
        item = {"type": "message", "id": "m1", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": text}]
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r1", "usage": usage}},
    ]


def _claude(answer, body):
    if isinstance(answer, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}, "end_turn"
    else:
        call = answer if isinstance(answer, ToolCall) else ToolCall("StructuredOutput", answer)
        block, stop = {"type": "tool_use", "id": "toolu_1", "name": call.name, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body.get("model", "m"),
        "content": [],
    }
    message["usage"] = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]
