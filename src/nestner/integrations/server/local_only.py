"""A server with no key answers this machine's programs, and no web page from elsewhere.

Any page can make the browser send a request here, which then names the page in `Origin`. By DNS
rebinding a page can also read the answer, but its own name is then in `Host`.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from nestner.integrations.server.bodies import answer

# No stranger can register these. By the second, a container reaches the machine that it runs on.
_LOCAL_NAMES = ("localhost", "host.docker.internal")
_REFUSAL = (
    "the request's {header} names another site than this machine. If that is your proxy, "
    "start the server with --allow-host and its name."
)


class LocalOnly:
    def __init__(self, app: ASGIApp, other_names: Iterable[str]) -> None:
        self._app = app
        self._names = {*_LOCAL_NAMES, *map(_name_in, other_names)} - {""}
        # Parsing a name takes a twentieth of a short request's time.
        self._is_local = lru_cache(maxsize=16)(self._names_this_machine)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for header, value in scope["headers"]:
            if header in (b"host", b"origin") and not self._is_local(value.decode("latin-1")):
                refusal = answer({"detail": _REFUSAL.format(header=header.decode().title())}, 403)
                await refusal(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _names_this_machine(self, site: str) -> bool:
        name = _name_in(site)
        if name in self._names or name.endswith(".localhost"):
            return True
        with suppress(ValueError):
            return ip_address(name).is_loopback
        return False


def _name_in(site: str) -> str:
    """The host's name in a URL, or in a name with a port."""
    with suppress(ValueError):
        return (urlsplit(site if "://" in site else f"//{site}").hostname or "").removesuffix(".")
    return ""
