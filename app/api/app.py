"""The app factory."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api import collections, language, openapi, page, problems, references, status, terms
from app.api.access import Access
from app.api.admission import Admission
from app.api.observe import Metrics, Observe
from app.services.container import Services
from app.settings import Settings


def create_app(settings: Settings | None = None, services: Services | None = None) -> FastAPI:
    services = services or Services(settings or Settings())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        services.load()
        # Probes have threads of their own, so that a busy worker still answers them.
        app.state.probes = CapacityLimiter(2)
        threading.Thread(target=services.warm_up, args=[openapi.EXAMPLES], daemon=True).start()
        yield
        services.close()

    app: FastAPI = FastAPIOffline(
        title="Phonotact",
        version=version("phonotact"),
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={
            "tryItOutEnabled": True,
            "defaultModelsExpandDepth": 0,
            "validatorUrl": None,
        },
    )
    app.state.services = services
    app.state.metrics = Metrics()
    for router in (
        language.router,
        terms.router,
        references.router,
        collections.router,
        status.guarded,
        status.router,
    ):
        app.include_router(router)
    # A request passes these from the last to the first.
    app.add_middleware(Admission, most_requests=services.settings.most_requests)
    app.add_middleware(Access, settings=services.settings)
    app.add_middleware(Observe, metrics=app.state.metrics)
    problems.install(app)
    openapi.install(app)
    page.install(app)
    return app
