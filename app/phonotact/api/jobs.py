"""Routes that follow and cancel jobs, and the answer that accepts one."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import TypeAdapter
from starlette.datastructures import Headers

from phonotact.api.body import BodyRoute
from phonotact.api.problems import Problem
from phonotact.jobs.service import Failure, JobInfo, Jobs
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


_JOB = TypeAdapter(Job)


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


AppJobs = Annotated[Jobs, Depends(_jobs)]


@router.get("/{id}")
def get_job(id: Name, jobs: AppJobs) -> Job:
    return _job(*jobs.get(id))


@router.delete("/{id}")
def cancel_job(id: Name, jobs: AppJobs) -> Job:
    """Cancel it, unless it has ended. Its `state` says which.

    A failed job's `problem`, which may quote the request, is given this once more and erased.
    """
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
