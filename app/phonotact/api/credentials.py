"""What a caller shows to be let in. None of it is ever taken from the address."""

import base64
import hmac
from collections.abc import Sequence

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import Scope

from phonotact.api.stream.line import KEY_PROTOCOL


def offered_key(scope: Scope) -> bytes | None:
    """A Bearer key. A WebSocket may give it as its Basic password instead, or in a subprotocol."""
    scheme, _, value = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode("latin-1")
    if scope["type"] != "websocket":
        return None
    try:
        for protocol in scope.get("subprotocols", ()):
            if protocol.startswith(KEY_PROTOCOL):
                return base64.urlsafe_b64decode(protocol.removeprefix(KEY_PROTOCOL) + "==")
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None


def is_signed_by_twilio(scope: Scope, tokens: Sequence[SecretStr]) -> bool:
    """Whether `X-Twilio-Signature` is the HMAC-SHA1 of the public address, under one of these.

    Twilio may sign that with or without its port, and with or without a final slash.
    """
    headers = Headers(scope=scope)
    offered = headers.get("x-twilio-signature", "").encode("latin-1")
    host = headers.get("host", "").removesuffix(":443")
    addresses = [
        f"wss://{host}{port}{scope['path']}{end}" for port in ("", ":443") for end in ("", "/")
    ]
    digests = (
        hmac.digest(token.get_secret_value().encode(), address.encode(), "sha1")
        for token in tokens
        for address in addresses
    )
    return any(hmac.compare_digest(base64.b64encode(digest), offered) for digest in digests)
