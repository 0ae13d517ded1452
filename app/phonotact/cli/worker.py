"""`phonotact worker` and `phonotact jobs`."""

import logging.config
import signal
import time
from contextlib import closing, suppress
from operator import attrgetter
from typing import Annotated, Literal

from typer import Option

from phonotact.cli.console import print_table
from phonotact.cli.options import Model, open_services
from phonotact.cli.serve import LOGGING
from phonotact.errors import StoreError


def worker(model: Model = None) -> None:
    """Run the service's jobs, one at a time. Start one on each core that is to share the load."""
    from phonotact.jobs.background import in_background
    from phonotact.jobs.service import Jobs

    logging.config.dictConfig(LOGGING)
    services = open_services(model, uses_cores=False)
    with closing(services), closing(Jobs(services)) as jobs:
        # A fault in the settings is one clear line now, and not the failure of every job.
        _ = services.collections, services.terms_ingest()
        if services.database.is_read_only():
            raise StoreError("the database is read-only. Point the worker at the primary")
        services.registry.check_settings()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), in_background(services, jobs):
            logging.getLogger("phonotact").info("Waiting for jobs")
            while True:
                time.sleep(3600)


def jobs(
    *,
    collection: Annotated[str | None, Option(help="Only this collection's.")] = None,
    state: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled", "superseded"] | None,
        Option(),
    ] = None,
    kind: Annotated[
        Literal["store", "rules", "push"] | None, Option(help="By default, all but pushes.")
    ] = None,
) -> None:
    """List the service's jobs, oldest first."""
    from phonotact.jobs.service import Jobs
    from phonotact.rights import ALL

    columns = ["id", "kind", "state", "progress", "collection", "recording"]
    rows = (
        [*attrgetter(*columns)(job), failure.cause if failure else " ".join(job.notes) or None]
        for job, failure in Jobs(open_services(None)).each(ALL.only(collection), state, kind)
    )
    print_table([*columns, "cause"], rows)
