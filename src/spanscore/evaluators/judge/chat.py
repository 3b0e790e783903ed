"""One chat completion from an OpenAI-compatible server, with retries and plain errors."""

import asyncio
import os
import random
from typing import Any

import openai
from opentelemetry.instrumentation.utils import suppress_instrumentation

from spanscore.evaluators.explanations import shorten
from spanscore.evaluators.judge.errors import JudgeUnavailable, NoVerdict
from spanscore.evaluators.judge.prompts import Question
from spanscore.evaluators.judge.replies import Reply, ServerError, read_reply
from spanscore.evaluators.judge.settings import JudgeSettings
from spanscore.evaluators.judge.verdicts import mend
from spanscore.evaluators.openai_headers import client_address, request_headers
from spanscore.util.http import retry_after, shown

FIRST_PAUSE_SECONDS = 0.5
_CONNECT_SECONDS = 5.0
# More often than not the address is wrong, and the user should hear of that soon.
_CONNECTION_RETRIES = 2


class Chat:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._key = _key(settings)
        self._rejected: set[str] = set()
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
        self._limit_names = ["max_tokens", "max_completion_tokens"]
        if settings.is_openai:
            self._limit_names.reverse()
        is_openais = settings.key_variable == "OPENAI_API_KEY"
        self._headers = request_headers(self._key, keep_ambient=is_openais)
        self._client = openai.AsyncOpenAI(
            **client_address(settings.url),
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

    async def complete(self, question: Question, *, patient: bool) -> Reply:
        """Raises TimeoutError if the server may still be at work on it, and else NoVerdict."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._settings.timeout
        attempt = 0
        async with asyncio.timeout_at(deadline):
            while True:
                try:
                    return await self._negotiate(question)
                except ServerError as error:
                    backoff = min(FIRST_PAUSE_SECONDS * 2**attempt, 8) * random.uniform(0.75, 1)
                    pause = max(backoff, error.retry_after)
                    attempt += 1
                    spent = not patient or attempt > self._retries(error)
                    if spent or clock() + pause >= deadline:
                        raise self._explain(error) from None
                    await asyncio.sleep(pause)

    def _retries(self, error: ServerError) -> int:
        if error.status is None:
            return min(self._settings.retries, _CONNECTION_RETRIES)
        return self._settings.retries if error.is_passing and not error.is_out_of_quota else 0

    async def _negotiate(self, question: Question) -> Reply:
        """Drops what the server names as unsupported, and remembers that if it helped."""
        dropped = set(self._rejected)
        while True:
            options = self._options(question, dropped)
            try:
                reply = await self._request(question, options)
            except ServerError as error:
                unsupported = error.unsupported(set(options))
                dropped |= unsupported
                # Without an output limit, the daily cap could not hold.
                if not unsupported or dropped.issuperset(self._limit_names):
                    raise
            else:
                self._rejected |= dropped
                return reply

    async def _request(self, question: Question, options: dict[str, Any]) -> Reply:
        try:
            # A traced call could reach the collector, and be judged in turn.
            with suppress_instrumentation():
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
            pause = retry_after(error.response.headers)
            raise ServerError(error.status_code, error.body, pause) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            raise ServerError(None, str(cause) or type(cause).__name__) from None
        return read_reply(response.content)

    def _options(self, question: Question, dropped: set[str]) -> dict[str, Any]:
        limit = next(name for name in self._limit_names if name not in dropped)
        options = {
            "temperature": 0,
            limit: self._settings.max_output_tokens,
            "response_format": question.response_format,
        }
        return {name: value for name, value in options.items() if name not in dropped}

    def _explain(self, error: ServerError) -> NoVerdict:
        server, status, said = f"The judge at {shown(self._settings.url)}", error.status, error.said
        if status is None:
            return JudgeUnavailable(f"{server} could not be reached: {said}.")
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
        elif error.is_about_length:
            text += " Lower max_prompt_chars or max_output_tokens under [judge]."
        if error.is_passing:
            return JudgeUnavailable(text, retry_after=error.retry_after)
        return NoVerdict(text)


def _key(settings: JudgeSettings) -> str | None:
    name = settings.key_variable
    key = os.environ.get(name, "").strip() if name else ""
    if not key and (settings.api_key_env or settings.is_openai):
        raise NoVerdict(f"The judge has no key: set {name} in the environment.")
    if not (key.isascii() and key.isprintable()):
        raise NoVerdict(f"The key in {name} holds characters that a header cannot carry.")
    return key or None
