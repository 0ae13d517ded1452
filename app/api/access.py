"""Who may call: API keys, and with none, only callers that are not another site's web page."""

import hashlib
import hmac
import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers

from app.api.problems import ForbiddenError, UnauthorizedError
from app.settings import Settings


class Access:
    def __init__(self, settings: Settings) -> None:
        self._writers, self._readers = _digests(settings.api_keys), _digests(settings.read_api_keys)
        self._behind_gateway = settings.gateway_authenticates

    def check(self, headers: Headers, *, writes: bool) -> None:
        if not self._writers and not self._readers:
            self._check_site(headers)
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        offered = hashlib.sha256(key.strip().encode("latin-1")).digest()
        # Digests have one length, and every one is compared, so the time tells nothing.
        is_writer, is_reader = (
            sum(hmac.compare_digest(offered, own) for own in keys)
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
