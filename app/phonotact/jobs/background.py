"""All that a server or a worker does unasked, each on a thread, so that none holds up another."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from phonotact.jobs.loop import Loop
from phonotact.jobs.pusher import Pusher
from phonotact.jobs.runner import Runner
from phonotact.jobs.service import Jobs
from phonotact.jobs.webhook import Webhook
from phonotact.services.collection_settings import delete_all_expired
from phonotact.services.container import Services

_EXPIRY_S = 10.0
"""Between two looks for recordings that are past their `keep_days`."""


@contextmanager
def in_background(services: Services, jobs: Jobs, niceness: int = 0) -> Iterator[None]:
    webhook = Webhook.of(services.settings)
    pusher = Pusher(services.database, webhook) if webhook else nullcontext()
    with Runner(services, jobs, niceness), _Expiry(services), pusher:
        yield


class _Expiry(Loop):
    def __init__(self, services: Services) -> None:
        super().__init__("Deletion by `keep_days`")
        self._services = services

    def _step(self) -> None:
        services = self._services
        if not services.database.is_read_only() and (n := delete_all_expired(services.collections)):
            logging.getLogger("phonotact").info("expired", extra={"fields": {"recordings": n}})
        self._stopping.wait(_EXPIRY_S)
