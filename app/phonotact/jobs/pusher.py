"""Pushing each event to the webhook, at least once, as a job with a lease and retries."""

import json
import logging
import time
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException

from pydantic import TypeAdapter

from phonotact.jobs.loop import PAUSE_S, Loop
from phonotact.jobs.service import Failure
from phonotact.jobs.webhook import TIMEOUT_S, Webhook
from phonotact.services.events import Event, as_event
from phonotact.store import events, jobs, pushes
from phonotact.store.database import Database
from phonotact.store.jobs import Lease, LeaseLostError

_log = logging.getLogger("phonotact")

LEASE_S = TIMEOUT_S + 5
FIRST_WAIT_S, _LONGEST_WAIT_S = 1.0, 600.0
"""The wait before an event's next attempt doubles from the one to the other."""
_LOOK_S = 0.25
"""Between two looks for work, and after a failure, so that an outage makes no storm."""

_EVENT = TypeAdapter(Event)


class Pusher(Loop):
    def __init__(self, database: Database, webhook: Webhook) -> None:
        super().__init__("Pushes to the webhook")
        self._database, self._webhook = database, webhook

    def _step(self) -> None:
        with self._database.read() as connection:
            has_work = pushes.has_work(connection)
        if has_work and self._database.is_read_only():
            self._stopping.wait(PAUSE_S)
        elif not (has_work and self.push_next()):
            self._stopping.wait(_LOOK_S)

    def push_next(self) -> bool:
        """Make one attempt, if any is due. Says whether that settled an event."""
        with self._database.write() as connection:
            pushes.queue_new(connection)
            if (taken := pushes.take(connection, LEASE_S)) is None:
                return False
            lease, job = taken
            if (row := events.find(connection, job.number)) is None:  # its recording has gone
                pushes.remove(connection, lease)
                return True
        try:
            # With its time, the id is not one that a database had before it was restored.
            id_ = f"evt_{row.id}_{round(1000 * row.time_s)}"
            status = self._webhook.post(id_, _EVENT.dump_json(as_event(row)))
        except (OSError, HTTPException) as error:
            status, cause = None, f"the receiver gave no answer ({type(error).__name__})"
        else:
            cause = f"the receiver answered {status}"
        if status and 200 <= status < 300:
            with self._database.write() as connection:
                pushes.remove(connection, lease)
            return True
        is_last = status == HTTPStatus.GONE or time.time() > row.time_s + pushes.PUSHED_FOR_S
        fields = {"job": job.id, "event": row.id, "cause": cause, "given_up": is_last}
        _log.warning("push failed", extra={"fields": fields})
        self._fail(lease, cause, job.failures, is_last=is_last)
        return False

    def _fail(self, lease: Lease, cause: str, n_earlier: int, *, is_last: bool) -> None:
        outcome = json.dumps(Failure("WebhookError", cause)._asdict())
        with suppress(LeaseLostError), self._database.write() as connection:
            if is_last:
                jobs.complete(connection, lease, "failed", outcome)
            else:
                wait_s = min(FIRST_WAIT_S * 2 ** min(n_earlier, 20), _LONGEST_WAIT_S)
                jobs.retry(connection, lease, wait_s, outcome)
