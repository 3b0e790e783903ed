"""An OpenAI-compatible chat server on loopback, which records what it is asked.

    with MockOpenAI(lambda request: verdict("polite")) as server:
        ...  # base_url = server.url
        assert "Thank you" in server.requests[0].prompt

`respond` returns the assistant's text, or a `Response` for anything else. It may block.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: Message
    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def labels(self):
        schema = self.body["response_format"]["json_schema"]["schema"]
        return schema["properties"]["label"]["enum"]


@dataclass
class Response:
    """`body` is sent as it is if it is bytes, and otherwise as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


# Holds the connection open and silent until the server stops.
HANG = Response(None)


def verdict(label, explanation="Because the mock says so."):
    return json.dumps({"explanation": explanation, "label": label})


def completion(content, *, finish_reason="stop", tokens=(100, 20), **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    body = {"id": "mock", "object": "chat.completion", "model": "mock", "choices": [choice]}
    if tokens:
        body["usage"] = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return Response(body)


def error(status, message, *, headers=None, **details):
    return Response({"error": {"message": message, **details}}, status, headers or {})


def first_label(request):
    return verdict(request.labels[0])


class MockOpenAI(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond=first_label):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.most_at_once = 0
        self.stopped = threading.Event()
        self._active = 0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            response = self.respond(request)
        finally:
            with self._lock:
                self._active -= 1
        return response if isinstance(response, Response) else completion(response)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.answer(Request(self.path, self.headers, body))
        if response is HANG:
            self.server.stopped.wait()
            return
        raw = isinstance(response.body, bytes)
        payload = response.body if raw else json.dumps(response.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(payload)}
        # The client may have given up, or been killed.
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (headers | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *_):
        pass
