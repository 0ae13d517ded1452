"""A request id, a JSON log line and metrics for every request. None of them holds users' data."""

import json
import logging
import os
import re
import time
import traceback
from datetime import UTC, datetime

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phonotact.api.problems import Problem

_log = logging.getLogger("phonotact")
_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"}
_SOCKET_LINE = re.compile(r'"WebSocket %s"|^connection (open|closed|rejected)')
_STARTS = "http.response.start", "websocket.http.response.start", "websocket.accept"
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
        self.live_channels = Gauge(
            "phonotact_live_channels",
            "Channels of live calls that are being listened to.",
            registry=self._registry,
            multiprocess_mode="livesum",
        )
        self.live_lag = Histogram(
            "phonotact_live_lag_seconds",
            "From the arrival of a live call's audio until it has been dealt with.",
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


def report(scope: Scope, **fields: object) -> None:
    """Add to a live call's log line. A `status` replaces its 101."""
    scope.setdefault("phonotact.report", {}).update(fields)


def log_fault(scope: Scope, error: Exception) -> Problem:
    """Log an internal fault, and give what the client may know of it."""
    request_id = scope["phonotact.request_id"]
    _log.error("request failed", exc_info=error, extra={"fields": {"request_id": request_id}})
    return Problem.plain(500, f"an internal fault, logged as {request_id}")


def _is_not_of_a_socket(record: logging.LogRecord) -> bool:
    """Uvicorn would log each WebSocket's address, which holds terms and ids."""
    return not _SOCKET_LINE.search(str(record.msg))


class Observe:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        logging.getLogger("uvicorn.error").addFilter(_is_not_of_a_socket)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in ("http", "websocket"):
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 0
        offered = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        request_id = offered.decode() if _REQUEST_ID.fullmatch(offered) else os.urandom(8).hex()
        scope["phonotact.request_id"] = request_id

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "websocket.close" and not status:
                status = 403
            elif message["type"] in _STARTS:
                status = message.get("status", 101)
                added = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception as error:
            problem = log_fault(scope, error)
            if not status:
                await problem.response()(scope, receive, sending)
        self._record(scope, request_id, status, time.perf_counter() - began)

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float) -> None:
        # The template, not the path: paths hold ids, and would make labels without end.
        route = getattr(scope.get("route"), "path_format", "other")
        method, reported = scope.get("method", "GET"), scope.get("phonotact.report", {})
        method, status = method if method in _METHODS else "other", reported.get("status", status)
        self._metrics.requests.labels(method, route, status).inc()
        if scope["type"] == "http":  # a call's length is no time to answer
            self._metrics.seconds.labels(method, route).observe(seconds)
        if status != 200 or route not in ("/healthz", "/readyz", "/metrics"):
            client = (scope.get("client") or [None])[0]
            fields = {
                "request_id": request_id,
                "client": client,
                "method": method,
                "route": route,
                "status": status,
                **reported,
            }
            _log.info("request", extra={"fields": fields | {"ms": round(1000 * seconds, 2)}})
