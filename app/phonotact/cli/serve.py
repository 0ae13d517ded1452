"""`phonotact serve`."""

import ipaddress
import os
import socket
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Option

from phonotact import limits
from phonotact.cli.console import tell
from phonotact.cli.options import Model, open_services
from phonotact.errors import InputError

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "phonotact.api.observe.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"phonotact": {"level": "INFO"}, "uvicorn.error": {"level": "INFO"}},
}


def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1)] = 1,
    model: Model = None,
) -> None:
    """Run the HTTP service."""
    import uvicorn

    from phonotact.api.keys import Keys
    from phonotact.api.stream.load import capacity
    from phonotact.jobs.webhook import Webhook

    services = open_services(model)
    settings = services.settings
    Webhook.of(settings)  # so that a fault in it is one clear line
    if not (Keys(settings) or settings.gateway_authenticates or _is_loopback(host)):
        raise InputError(
            f"anyone who can reach {host} could read and change what is stored. Set "
            "PHONOTACT_API_KEYS, or PHONOTACT_GATEWAY_AUTHENTICATES=true if a gateway checks "
            "callers"
        )
    if os.isatty(2):
        tell("Loading. The very first start also compiles, which takes some seconds.")
    services.load()  # so that a fault is one clear line, and workers find the database ready
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "root_path": settings.root_path,
        "proxy_headers": bool(settings.trusted_proxies),
        "forwarded_allow_ips": settings.trusted_proxies,
        "log_config": LOGGING,
        "access_log": False,
        "http": "phonotact.api.wire:WholeAnswers",
        "ws": "websockets-sansio",
        "ws_max_size": limits.LIVE_FRAME_BYTES,
        "ws_per_message_deflate": False,  # audio hardly shrinks
        # Pings keep a call alive through gateways. Their answers may wait behind much audio.
        "ws_ping_timeout": None,
        "server_header": False,
        "timeout_keep_alive": 75,
    }
    if workers == 1:
        from phonotact.api.app import create_app

        uvicorn.run(create_app(services=services), **options)
        return
    services.close()
    del services
    with TemporaryDirectory(prefix="phonotact-") as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        os.environ["PHONOTACT_LIVE_CHANNELS"] = str(capacity(settings, workers))
        if model:
            os.environ["PHONOTACT_MODEL"] = str(model)
        uvicorn.run(
            "phonotact.api.app:create_app",
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=120,
            **options,
        )


def _is_loopback(host: str) -> bool:
    return bool(host) and all(
        ipaddress.ip_address(found[4][0]).is_loopback for found in socket.getaddrinfo(host, None)
    )
