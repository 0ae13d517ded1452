"""The operator's webhook: one POST, signed as Standard Webhooks has it."""

import base64
import hmac
import http.client
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import SplitResult, urlsplit

from phonotact.errors import InputError
from phonotact.settings import Settings

TIMEOUT_S = 15.0
"""For the whole of one attempt. The standard suggests 15 to 30 s."""


@dataclass(frozen=True)
class Webhook:
    url: SplitResult = field(repr=False)
    keys: list[bytes] = field(repr=False)
    """There are two while the secret is being changed."""

    @classmethod
    def of(cls, settings: Settings) -> "Webhook | None":
        if settings.webhook_url is None:
            return None
        secrets = [secret.get_secret_value() for secret in settings.webhook_secret]
        return cls(_url(settings.webhook_url.get_secret_value()), [*map(_key, secrets or [""])])

    def post(self, id_: str, body: bytes) -> int:
        """The receiver's status. No redirect is followed, and no proxy is used.

        Raises `OSError` or `HTTPException` if there is none in time.
        """
        signed = f"{id_}.{(timestamp := int(time.time()))}.".encode() + body
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self.keys)
        headers = {
            "content-type": "application/json",
            "user-agent": "phonotact",
            "webhook-id": id_,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": " ".join(f"v1,{digest.decode()}" for digest in digests),
        }
        target = self.url._replace(scheme="", netloc="", fragment="").geturl() or "/"
        with closing(self._connection()) as connection:
            # The socket's own timeout is for each read, which a trickle of bytes would renew.
            deadline = threading.Timer(TIMEOUT_S, _cut_off, [connection])
            deadline.daemon = True
            deadline.start()
            try:
                connection.request("POST", target, body, headers)
                with connection.getresponse() as response:
                    return response.status
            finally:
                deadline.cancel()

    def _connection(self) -> http.client.HTTPConnection:
        if self.url.scheme == "http":
            return http.client.HTTPConnection(self.url.netloc, timeout=TIMEOUT_S)
        return http.client.HTTPSConnection(self.url.netloc, timeout=TIMEOUT_S, context=_trust())


@cache
def _trust() -> ssl.SSLContext:
    """Loading the system's certificates takes longer than a push."""
    return ssl.create_default_context()


def _cut_off(connection: http.client.HTTPConnection) -> None:
    with suppress(OSError):
        if open_socket := connection.sock:
            open_socket.shutdown(socket.SHUT_RDWR)


def _url(text: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(text)
        is_plain = text.isascii() and " " not in text and "@" not in url.netloc
        if is_plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    raise InputError(
        "expected an address such as https://HOST/PATH, in ASCII, with no user or password",
        "PHONOTACT_WEBHOOK_URL",
    )


def _key(secret: str) -> bytes:
    with suppress(ValueError):
        if 24 <= len(key := base64.b64decode(secret.removeprefix("whsec_"), validate=True)) <= 64:
            return key
    raise InputError(
        "a webhook needs a secret of 24 to 64 bytes in base64, such as the output of "
        "`echo whsec_$(openssl rand -base64 32)`",
        "PHONOTACT_WEBHOOK_SECRET",
    )
