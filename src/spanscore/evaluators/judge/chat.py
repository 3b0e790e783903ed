"""One chat completion from an OpenAI-compatible server, with retries and plain errors."""

import asyncio
import json
import os
import random
from typing import Any, NamedTuple

import openai

from spanscore.evaluators.explanations import shorten
from spanscore.evaluators.judge.errors import JudgeUnavailable, NoVerdict
from spanscore.evaluators.judge.prompts import Question
from spanscore.evaluators.judge.settings import JudgeSettings
from spanscore.evaluators.judge.verdicts import mend
from spanscore.evaluators.openai_headers import request_headers

FIRST_PAUSE_SECONDS = 0.5
_CONNECT_SECONDS = 5.0

# Optional parameters, each with the words by which a server's refusal names it.
_OPTIONAL = {
    "temperature": ("temperature",),
    "max_completion_tokens": ("max_completion_tokens",),
    "max_tokens": ("max_tokens",),
    "response_format": ("response_format", "json_schema", "structured output", "grammar"),
}
_ABOUT_THE_PROMPT = ("content_filter", "context_length", "context length", "context size")


class Reply(NamedTuple):
    text: str
    finish_reason: str | None
    refusal: str | None
    input_tokens: int | None
    output_tokens: int | None


class Chat:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._key = _key(settings)
        self._rejected: set[str] = set()
        is_openais = settings.key_variable == "OPENAI_API_KEY"
        self._headers = request_headers(self._key, keep_ambient=is_openais)
        self._client = openai.AsyncOpenAI(
            base_url=settings.url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            # A redirect, or a proxy before a local server, would take span content elsewhere.
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=not (settings.is_local and settings.url.startswith("http:")),
            ),
        )

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, question: Question) -> Reply:
        """Raises TimeoutError if the server may still be at work on it, and else NoVerdict."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._settings.timeout
        attempt = 0
        async with asyncio.timeout_at(deadline):
            while True:
                try:
                    return await self._negotiate(question)
                except (openai.APIStatusError, openai.APIConnectionError) as error:
                    pause = _pause(error, attempt)
                    attempt += 1
                    spent = attempt > self._settings.retries
                    if pause is None or spent or clock() + pause >= deadline:
                        raise self._explain(error) from None
                    await asyncio.sleep(pause)

    async def _negotiate(self, question: Question) -> Reply:
        """Drop the optional parameters that the server rejects; remember that if it helped."""
        dropped = set(self._rejected)
        while True:
            options = self._options(question, dropped)
            try:
                response = await self._client.chat.completions.with_raw_response.create(
                    model=self._settings.model,
                    messages=[
                        {"role": "system", "content": question.system},
                        {"role": "user", "content": question.user},
                    ],
                    extra_headers=self._headers,
                    **options,
                )
            except openai.APIStatusError as error:
                if not (blamed := _blamed(error, set(options))):
                    raise
                dropped |= blamed
            else:
                reply = _reply(response.content)
                self._rejected |= dropped
                return reply

    def _options(self, question: Question, dropped: set[str]) -> dict[str, Any]:
        limit = "max_tokens" if "max_completion_tokens" in dropped else "max_completion_tokens"
        options = {
            "temperature": 0,
            limit: self._settings.max_output_tokens,
            "response_format": question.response_format,
        }
        return {name: value for name, value in options.items() if name not in dropped}

    def _explain(self, error: openai.APIError) -> NoVerdict:
        server = f"The judge at {self._settings.url}"
        if not isinstance(error, openai.APIStatusError):
            cause = error.__cause__ or error
            return JudgeUnavailable(
                f"{server} could not be reached: {str(cause) or type(cause).__name__}."
            )
        status, said = error.status_code, _message(error)
        if self._key:
            said = said.replace(self._key, "[key]")
        text = f"{server} answered {status}: {shorten(mend(said), 300).rstrip('.') or 'no reason'}."
        if 300 <= status < 400:
            text += " Redirects are not followed: set base_url to the server itself."
        elif status in (401, 403) and self._key:
            text += f" Check the key in {self._settings.key_variable}."
        elif status in (401, 403):
            text += " No key was sent: name its variable in api_key_env under [judge]."
        elif status == 404:
            text += " Check model, and base_url, which usually ends in /v1."
        elif status == 413 or "context" in said.lower():
            text += " Lower max_prompt_chars under [judge]."
        return JudgeUnavailable(text) if status in (408, 429, 502, 503, 504) else NoVerdict(text)


def _key(settings: JudgeSettings) -> str | None:
    name = settings.key_variable
    key = os.environ.get(name, "").strip() if name else ""
    if not key and (settings.api_key_env or settings.is_openai):
        raise NoVerdict(f"The judge has no key: set {name} in the environment.")
    if not (key.isascii() and key.isprintable()):
        raise NoVerdict(f"The key in {name} holds characters that a header cannot carry.")
    return key or None


def _message(error: openai.APIStatusError) -> str:
    body = error.body
    return str(body.get("message", body) if isinstance(body, dict) else body or "")


def _blamed(error: openai.APIStatusError, sent: set[str]) -> set[str]:
    said = str(error.body).lower()
    if error.status_code not in (400, 403, 422, 500, 501):
        return set()
    named = {name for name in sent if any(word in said for word in _OPTIONAL[name])}
    if named or error.status_code not in (400, 422):
        return named
    # Some servers do not say what they dislike; a bare request is the last resort.
    return set() if any(word in said for word in _ABOUT_THE_PROMPT) else sent


def _pause(error: openai.APIError, attempt: int) -> float | None:
    """Seconds to wait before another try, or None if that cannot help."""
    backoff: float = min(FIRST_PAUSE_SECONDS * 2**attempt, 8) * random.uniform(0.75, 1)
    if not isinstance(error, openai.APIStatusError):
        return backoff
    if error.status_code < 500 and error.status_code not in (408, 409, 429):
        return None
    if error.code == "insufficient_quota":
        return None
    try:
        return max(0.0, float(error.response.headers["retry-after"]))
    except (KeyError, ValueError):
        return backoff


def _reply(body: bytes) -> Reply:
    """Read by hand, as the library passes on whatever shape a server sends."""
    text = body.decode(errors="replace")
    try:
        completion = json.loads(text)
        choice = completion["choices"][0]
        content = choice["message"].get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        usage = completion.get("usage") or {}
        return Reply(
            content,
            choice.get("finish_reason"),
            choice["message"].get("refusal"),
            _count(usage.get("prompt_tokens")),
            _count(usage.get("completion_tokens")),
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NoVerdict(
            f"The judge's server did not send a chat completion, but: {shorten(text, 200)}"
        ) from None


def _count(value: Any) -> int | None:
    return value if isinstance(value, int) and 0 < value < 2**31 else None
