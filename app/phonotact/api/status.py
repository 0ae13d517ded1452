"""Routes that describe the service itself."""

from dataclasses import dataclass
from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.api.problems import OverloadError
from phonotact.services.model_info import ModelInfo, describe

guarded = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Service"])
router = APIRouter(tags=["Service"])


@dataclass(frozen=True)
class Status:
    status: Literal["ok"]


@guarded.get("/model")
def get_model(services: AppServices) -> ModelInfo:
    """The languages, recognizers and defaults of the loaded model."""
    return describe(services.models, services.reference_cache.current(), services.registry)


@router.get("/healthz")
async def is_alive() -> Status:
    """The process answers. This does not touch the database."""
    return Status("ok")


@router.get("/readyz")
async def is_ready(request: Request) -> Status:
    """The first request of each kind will be as quick as any, and the database can be used."""
    state = request.app.state
    if not state.is_warm:
        raise OverloadError("the service is still starting. Try again shortly")
    await to_thread.run_sync(state.services.database.check_usable, limiter=state.probes)
    return Status("ok")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics, summed over the workers."""
    state = request.app.state
    return Response(
        await to_thread.run_sync(state.metrics.render, limiter=state.probes),
        media_type=CONTENT_TYPE_LATEST,
    )
