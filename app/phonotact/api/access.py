"""Who may call: API keys, and with none, only callers that are not another site's web page.

A route is closed unless it is listed here as public, and counts as a write unless it is a GET or is
listed as a query. A key for some collections reaches only those, the queries, and the routes listed
as open to it. A WebSocket is refused except on the routes of live calls, and so is any other
protocol. So no new route is left open by mistake.
"""

import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketClose

from phonotact.api.credentials import is_signed_by_twilio, offered_key
from phonotact.api.keys import UNLIMITED, Keys, Rights
from phonotact.api.problems import ForbiddenError, Problem, UnauthorizedError
from phonotact.api.stream.line import refuse
from phonotact.rights import NOTHING
from phonotact.settings import Settings

_PUBLIC = re.compile(
    r"/(|healthz|readyz|metrics|docs|openapi\.json|(web|examples|static-offline-docs)/.*)"
)
_QUERIES = re.compile(
    r"/v1/(language|language/batch|terms|out-of-language|file-info|playable-audio|document"
    r"|audio/transcriptions|collections/[^/]+/(search|query))"
)
_IN_COLLECTION = re.compile(r"/v1/collections/([^/]+)(/.*)?", re.DOTALL)
_OPEN_TO_LIMITED_KEYS = re.compile(
    r"GET /v1/(models?|references|references/.*|reference-languages|clusters)"
    # Those hold nothing of any collection. These narrow their answers by `rights_in`.
    r"|GET /v1/(collections|events|jobs)|(GET|DELETE) /v1/jobs/[^/]+"
)
_TWILIO = "/v1/stream/twilio"
_STREAMS = "/v1/stream", "/v1/stream/vosk", _TWILIO
"""Any key may stream, as it may post audio. To store the call, it must pass `check_writable`."""
_READ_ONLY = "this API key may only read"


def rights_in(scope: Scope) -> Rights:
    """Those of a caller whom `Access` has let in."""
    rights: Rights = scope["phonotact.rights"]
    return rights


def is_public(scope: Scope) -> bool:
    return _PUBLIC.fullmatch(_route_path(scope)) is not None


def check_writable(scope: Scope, collection: str) -> None:
    """For a live call, which names its collection only after it has been let in."""
    _check_collection(rights_in(scope), collection, writes=True)


def _check_collection(rights: Rights, collection: str, *, writes: bool) -> None:
    """The refusal is the same whether or not the collection exists."""
    if collection not in rights.readable:
        raise ForbiddenError("this API key is for other collections")
    if writes and collection not in rights.writable:
        raise ForbiddenError(_READ_ONLY)


def _writes(scope: Scope) -> bool:
    is_query = scope["method"] == "POST" and _QUERIES.fullmatch(_route_path(scope))
    return not is_query and scope["method"] not in ("GET", "HEAD")


def _check_route(scope: Scope, rights: Rights) -> None:
    path, writes = _route_path(scope), _writes(scope)
    if within := _IN_COLLECTION.fullmatch(path):
        _check_collection(rights, within[1], writes=writes)
        return
    is_open = _QUERIES.fullmatch(path) or _OPEN_TO_LIMITED_KEYS.fullmatch(
        f"{scope['method']} {path}"
    )
    if rights.is_limited and not is_open:
        raise ForbiddenError("this API key is only for some collections")
    if writes and rights.writable == NOTHING:
        raise ForbiddenError(_READ_ONLY)


def _route_path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


class Access:
    """Middleware that refuses a caller before any of the body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = Keys(settings)
        self._behind_gateway = settings.gateway_authenticates
        self._twilio_tokens = settings.twilio_auth_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = scope["type"]
        if kind not in ("http", "websocket", "lifespan"):
            raise RuntimeError(f"the protocol {kind!r} is not served")
        if kind == "websocket" and _route_path(scope) not in _STREAMS:
            await WebSocketClose(WS_1008_POLICY_VIOLATION)(scope, receive, send)
            return
        if kind != "lifespan" and not is_public(scope):
            try:
                scope["phonotact.rights"] = rights = self._rights(scope)
                if kind == "http":
                    _check_route(scope, rights)
            except (UnauthorizedError, ForbiddenError) as error:
                if kind == "http":
                    await Problem.of(error).response()(scope, receive, send)
                else:
                    await refuse(WebSocket(scope, receive, send), Problem.of(error))
                return
        await self._app(scope, receive, send)

    def _rights(self, scope: Scope) -> Rights:
        if self._twilio_tokens and (scope["type"], _route_path(scope)) == ("websocket", _TWILIO):
            if not is_signed_by_twilio(scope, self._twilio_tokens):
                raise ForbiddenError("`X-Twilio-Signature` is not that of this address and token")
            return UNLIMITED
        if not self._keys:
            self._check_site(Headers(scope=scope))
            return UNLIMITED
        if not (key := offered_key(scope)) or (rights := self._keys.rights_of(key)) is None:
            raise UnauthorizedError("send a valid API key as `Authorization: Bearer KEY`")
        return rights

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
