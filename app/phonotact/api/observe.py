"""A request id, a JSON log line and metrics for every request. None of them holds users' data."""

import json
import logging
import os
import re
import time
import traceback
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phonotact.api.problems import Problem

_log = logging.getLogger("phonotact")
_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"}
_BUCKETS_S = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = Counter(
            "phonotact_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self._registry,
        )
        self.seconds = Histogram(
            "phonotact_request_seconds",
            "Time to answer.",
            ["method", "route"],
            registry=self._registry,
            buckets=_BUCKETS_S,
        )

    def render(self) -> bytes:
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(registry)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info and (error := record.exc_info[1]):
            # Its message is left out, since it may quote a transcript.
            line |= {
                "error": type(error).__name__,
                "trace": "".join(traceback.format_tb(error.__traceback__)),
            }
        return json.dumps(line | getattr(record, "fields", {}))


class Observe:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 0
        offered = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        request_id = offered.decode() if _REQUEST_ID.fullmatch(offered) else os.urandom(8).hex()

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception:
            _log.exception("request failed", extra={"fields": {"request_id": request_id}})
            if not status:
                await Problem.plain(500, f"an internal fault, logged as {request_id}").response()(
                    scope, receive, sending
                )
        self._record(scope, request_id, status, time.perf_counter() - began)

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float) -> None:
        # The template, not the path: paths hold ids, and would make labels without end.
        route = getattr(scope.get("route"), "path_format", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(method, route).observe(seconds)
        if status != 200 or route not in ("/healthz", "/readyz", "/metrics"):
            client = (scope.get("client") or [None])[0]
            fields = {
                "request_id": request_id,
                "client": client,
                "method": method,
                "route": route,
                "status": status,
            }
            _log.info("request", extra={"fields": fields | {"ms": round(1000 * seconds, 2)}})
