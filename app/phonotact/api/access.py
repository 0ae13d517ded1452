"""Who may call: API keys, and with none, only callers that are not another site's web page.

A route is closed unless it is listed here as public, and counts as a write unless it is a GET or is
listed as a query. Any protocol but HTTP is refused. So no new route is left open by mistake.
"""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from phonotact.api.problems import ForbiddenError, Problem, UnauthorizedError
from phonotact.settings import Settings

_PUBLIC = re.compile(
    r"/(|healthz|readyz|metrics|docs|openapi\.json|(web|examples|static-offline-docs)/.*)"
)
_QUERIES = re.compile(
    r"/v1/(language|language/batch|terms|out-of-language|file-info|playable-audio|audio/transcriptions"
    r"|collections/[^/]+/(search|query))"
)


def is_public(scope: Scope) -> bool:
    return _PUBLIC.fullmatch(_route_path(scope)) is not None


def _writes(scope: Scope) -> bool:
    is_query = scope["method"] == "POST" and _QUERIES.fullmatch(_route_path(scope))
    return not is_query and scope["method"] not in ("GET", "HEAD")


def _route_path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


class Access:
    """Middleware that refuses a caller before any of the body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._writers, self._readers = _digests(settings.api_keys), _digests(settings.read_api_keys)
        self._behind_gateway = settings.gateway_authenticates

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Keys, origins, limits and logs are all written for HTTP, so nothing else may pass.
        if scope["type"] == "websocket":
            await WebSocketClose(WS_1008_POLICY_VIOLATION)(scope, receive, send)
            return
        if scope["type"] not in ("http", "lifespan"):
            raise RuntimeError(f"the protocol {scope['type']!r} is not served")
        if scope["type"] == "http" and not is_public(scope):
            try:
                self._check(Headers(scope=scope), writes=_writes(scope))
            except (UnauthorizedError, ForbiddenError) as error:
                await Problem.of(error).response()(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check(self, headers: Headers, *, writes: bool) -> None:
        if not self._writers and not self._readers:
            self._check_site(headers)
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        offered = hashlib.sha256(key.strip().encode("latin-1")).digest()
        # Digests have one length, and every one is compared, so the time tells nothing.
        is_writer, is_reader = (
            sum(hmac.compare_digest(offered, known) for known in keys)
            for keys in (self._writers, self._readers)
        )
        if scheme.lower() != "bearer" or not (is_writer or is_reader):
            raise UnauthorizedError("send a valid API key as `Authorization: Bearer KEY`")
        if writes and not is_writer:
            raise ForbiddenError("this API key may only read")

    def _check_site(self, headers: Headers) -> None:
        host = headers.get("host", "")
        origin = headers.get("origin")
        site = headers.get("sec-fetch-site")
        is_own_page = (
            site in ("same-origin", "none")
            if site
            else origin is None or origin.partition("://")[2] == host
        )
        if not is_own_page:
            raise ForbiddenError("a web page of another site may not use this service")
        if not self._behind_gateway and _is_public_name(host):
            raise ForbiddenError(
                "without API keys, the service answers only to localhost. Set PHONOTACT_API_KEYS, "
                "or PHONOTACT_GATEWAY_AUTHENTICATES if a gateway checks callers"
            )


@lru_cache(maxsize=16)
def _is_public_name(host: str) -> bool:
    """Anyone can point such a name at 127.0.0.1, which makes their page a same-origin one."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return True
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return "." in name and not name.endswith(".localhost")
    return False


def _digests(keys: Iterable[SecretStr]) -> list[bytes]:
    return [hashlib.sha256(key.get_secret_value().encode()).digest() for key in keys]
