"""Asking the one server that the user named, through OpenAI's own client."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any

import httpx2
import openai
from msgspec.structs import replace

from nestner.errors import NestnerError
from nestner.log import log
from nestner.teachers.llm.answers import Answer, read_completion

KEY_VARIABLE = "NESTNER_LLM_KEY"
_RETRIES = 6
_MOST_FAILURES_IN_A_ROW = 20
_LONGEST_DETAIL = 300
# One passage can cause these, as by overflowing the context. Any other status concerns them all.
_ABOUT_THE_PASSAGE = (400, 413, 422, 500)
_REMEDIES = {
    401: f"Put the key in the environment variable {KEY_VARIABLE}.",
    404: "Check the model's name, and the address, which mostly ends in /v1.",
}
_OWN_HEADERS = ("host", "accept", "authorization", "content-length", "content-type", "user-agent")

Request = Mapping[str, Any]


def checked_address(address: str) -> str:
    """The message does not repeat the address, which may hold a secret."""
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(address)
        if url.userinfo or url.query:
            raise NestnerError(f"the address cannot hold a key or a query. Set {KEY_VARIABLE}.")
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return address
    raise NestnerError("give the server's whole address, such as http://127.0.0.1:11434/v1.")


class Server:
    """For one run. `keep` gets each answer as it arrives, on a thread of its own."""

    def __init__(self, address: str, keep: Callable[[Request, Answer], None]) -> None:
        self._address, self._keep = address, keep
        self._stopping, self._paused_until = Event(), 0.0
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise NestnerError(f"{KEY_VARIABLE} has a character that no key has.")
        # The client would otherwise send OpenAI's key, from the environment, to any server.
        key = self._key or "none"
        self._client = openai.OpenAI(
            base_url=address,
            api_key=key,
            default_headers={"Authorization": f"Bearer {key}"},
            max_retries=_RETRIES,
            on_retry=self._before_retry,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                # A proxy cannot read what is encrypted, and nothing else goes through one.
                trust_env=httpx2.URL(address).scheme == "https",
                event_hooks={"request": [_drop_other_headers]},
            ),
        )

    def ask_all(
        self, requests: Sequence[Request], parallel: int, advance: Callable[[int], None]
    ) -> None:
        # Unlike an executor's, this pool's threads do not hold up a second Ctrl-C.
        with self._client, ThreadPool(parallel) as pool:
            answers, failures = pool.imap_unordered(self._ask, requests), 0
            try:
                for answer in filter(None, answers):
                    advance(1)
                    failures = failures + 1 if answer.failure else 0
                    if failures == _MOST_FAILURES_IN_A_ROW:
                        raise NestnerError(
                            f"{failures} answers in a row could not be used, so the run stops. "
                            f"The last was {answer.failure}: {answer.detail}"
                        )
            except KeyboardInterrupt:
                log.warning("Waiting for the answers that are under way. Ctrl-C gives them up.")
                raise
            finally:
                self._stopping.set()
                pool.close()
                pool.join()

    def _ask(self, request: Request) -> Answer | None:
        if self._stopping.wait(self._paused_until - time.monotonic()):
            return None
        try:
            answer = self._answer(request)
            detail = self._without_key(answer.detail)
            self._keep(request, answer := replace(answer, detail=detail))
        except CancelledError:
            return None
        except BaseException:
            self._stopping.set()
            raise
        return answer

    def _answer(self, request: Request) -> Answer:
        try:
            response = self._client.post("/chat/completions", body=request, cast_to=httpx2.Response)
        except openai.APIConnectionError as error:
            raise self._unreachable(str(error.__cause__ or error)) from None
        except openai.APIStatusError as error:
            if (status := error.status_code) in _ABOUT_THE_PASSAGE:
                return Answer(failure="rejected by the server", detail=error.response.text)
            said = "Texts follow no redirect." if status < 400 else error.response.text
            remedy = _REMEDIES.get(status, "Repeat the command to go on from here.")
            cause = f"the server answered {status}: {self._without_key(said)}\n{remedy}"
            raise NestnerError(cause, self._address) from None
        return read_completion(response.content)

    def _before_retry(self, retry: openai.RetryEvent) -> None:
        """The client waits by itself. The other requests are held back for as long."""
        if self._stopping.is_set():
            raise CancelledError
        now = time.monotonic()
        if now > self._paused_until:
            cause = f"answered {retry.status_code}" if retry.status_code else "does not answer"
            log.info("The server %s. Trying again in %.1f seconds.", cause, retry.planned_delay)
        self._paused_until = max(self._paused_until, now + retry.planned_delay)

    def _unreachable(self, cause: str) -> NestnerError:
        return NestnerError(
            f"the server cannot be reached ({self._without_key(cause).rstrip('.')}). Check that "
            "it runs there, then repeat the command to go on.",
            self._address,
        )

    def _without_key(self, said: str) -> str:
        """A server may repeat the key in its messages."""
        said = said.replace(self._key, "KEY") if self._key else said
        return " ".join(said.split())[:_LONGEST_DETAIL]


def _drop_other_headers(request: httpx2.Request) -> None:
    """The client adds what the environment says of the user's account with OpenAI."""
    for name in [name for name in request.headers if name not in _OWN_HEADERS]:
        del request.headers[name]
