"""The app factory."""

import gc
import logging
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from phonotact.api import (
    audio,
    collections,
    files,
    jobs,
    language,
    openapi,
    page,
    problems,
    references,
    rules,
    search,
    status,
    terms,
    transcriptions,
)
from phonotact.api.access import Access
from phonotact.api.admission import Admission
from phonotact.api.observe import Metrics, Observe
from phonotact.api.stream import routes as stream
from phonotact.api.stream.load import LiveLoad
from phonotact.jobs.background import in_background
from phonotact.jobs.service import Jobs
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.warm_up import warm_up
from phonotact.workers import cores

_JOB_NICENESS = 10
"""So that requests come before jobs on the cores."""


def create_app(settings: Settings | None = None, services: Services | None = None) -> FastAPI:
    """It answers at once, and is ready when it has warmed up."""
    services = services or Services(settings or Settings(), cores())

    # A short request releases the interpreter's lock often, and waits this long to get it back.
    sys.setswitchinterval(0.001)

    def get_warm() -> None:
        try:
            warm_up(services)
        except Exception:  # the fault will show again in the requests that meet it
            logging.getLogger("phonotact").exception("warming up failed")
        gc.freeze()  # the models live as long as the process, so no collection need visit them
        app.state.is_warm = True

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        services.load()
        # Probes have threads of their own, so that a busy worker still answers them.
        app.state.probes = CapacityLimiter(2)
        app.state.is_warm = not services.settings.warm_up
        if services.settings.warm_up:
            threading.Thread(target=get_warm, daemon=True).start()
        background = in_background(services, app.state.jobs, _JOB_NICENESS)
        with background if services.settings.run_jobs else nullcontext():
            yield
        app.state.jobs.close()
        services.close()

    app: FastAPI = FastAPIOffline(
        title="Phonotact",
        version=version("phonotact"),
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,  # `page` has its own, on the Swagger UI that this serves
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.state.jobs = Jobs(services)
    app.state.metrics = Metrics()
    app.state.live = LiveLoad(services.settings, app.state.metrics)
    for router in (
        language.router,
        terms.router,
        stream.router,
        transcriptions.router,
        files.router,
        references.router,
        collections.router,
        audio.router,
        jobs.router,
        search.router,
        rules.router,
        status.guarded,
        status.router,
    ):
        app.include_router(router)
    # A request passes these from the last to the first.
    app.add_middleware(
        Admission, most_requests=services.settings.most_requests, live=app.state.live
    )
    app.add_middleware(Access, settings=services.settings)
    app.add_middleware(Observe, metrics=app.state.metrics)
    problems.install(app)
    openapi.install(app)
    page.install(app)
    return app
