"""Routes that list, follow and cancel jobs, and the answer that accepts one."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import TypeAdapter
from starlette.datastructures import Headers

from phonotact.api.body import BodyRoute
from phonotact.api.context import CallersRights, Cursor, Limit
from phonotact.api.problems import ForbiddenError, Problem
from phonotact.jobs.service import Failure, JobInfo, Jobs, Kind, State
from phonotact.requests.fields import Name

_ASYNC = "respond-async"

PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": f"With `{_ASYNC}`, the answer is 202 and a job does the work.",
    "schema": {"type": "string"},
}

router = APIRouter(route_class=BodyRoute, prefix="/v1/jobs", tags=["Jobs"])


@dataclass(frozen=True)
class Job(JobInfo):
    problem: Problem | None
    """Why it failed."""


@dataclass(frozen=True)
class JobPage:
    items: list[Job]
    next_cursor: str | None


_JOB = TypeAdapter(Job)


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


AppJobs = Annotated[Jobs, Depends(_jobs)]


@router.get("")
def list_jobs(
    jobs: AppJobs,
    rights: CallersRights,
    collection: Name | None = None,
    state: State | None = None,
    kind: Kind | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> JobPage:
    """Oldest first. Pushes to the webhook are listed only with `kind=push`."""
    items, next_cursor = jobs.page(rights.readable.only(collection), state, kind, cursor, limit)
    return JobPage([_job(*item) for item in items], next_cursor)


@router.get("/{id}")
def get_job(id: Name, jobs: AppJobs, rights: CallersRights) -> Job:
    return _job(*jobs.get(id, rights.readable))


@router.delete("/{id}")
def cancel_job(id: Name, jobs: AppJobs, rights: CallersRights) -> Job:
    """Cancel it, unless it has ended. Its `state` says which.

    A failed job's `problem`, which may quote the request, is given this once more and erased.
    """
    job, _ = jobs.get(id, rights.readable)
    if job.collection not in rights.writable:
        raise ForbiddenError("this API key may only read")
    if job.kind == "push" and rights.is_limited:
        raise ForbiddenError("pushes are the operator's, so this API key may not cancel one")
    return _job(*jobs.cancel(id))


def _job(info: JobInfo, failure: Failure | None) -> Job:
    return Job(**vars(info), problem=Problem.of_kind(*failure) if failure else None)


def prefers_async(request: Request) -> bool:
    """As RFC 7240 has it, other preferences are passed over."""
    preferences = ",".join(Headers(scope=request.scope).getlist("prefer")).split(",")
    return any(each.partition(";")[0].strip().lower() == _ASYNC for each in preferences)


def accepted(request: Request, info: JobInfo) -> Response:
    place = f"{request.scope.get('root_path', '').rstrip('/')}{router.prefix}/{info.id}"
    headers = {"Location": place, "Preference-Applied": _ASYNC}
    return Response(_JOB.dump_json(_job(info, None)), 202, headers, "application/json")
