"""Errors as RFC 9457 problem documents. One table gives each its status."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from phonotact import errors
from phonotact.errors import PhonotactError
from phonotact.requests.fields import invalid
from phonotact.work import QuotaError

MEDIA_TYPE = "application/problem+json"


class UnauthorizedError(PhonotactError):
    """There is no valid key."""


class ForbiddenError(PhonotactError):
    """This caller may not do this."""


class OverloadError(PhonotactError):
    """The worker has all that it can take for now."""


class AbandonedError(Exception):
    """The client has left. It is no `PhonotactError`, so that no batch takes it for an item's."""


_CLIENT_CLOSED = 499
"""As nginx logs it. Nobody receives it."""

_STATUS: dict[type[PhonotactError], int] = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.PreconditionError: 412,
    errors.LimitError: 413,
    QuotaError: 413,
    errors.InputError: 422,
    errors.FormatError: 422,
    errors.ModelError: 503,
    errors.StoreError: 503,
    errors.WorkerError: 503,
    errors.QueueFullError: 503,
    OverloadError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class Problem(BaseModel):
    """What went wrong. `field` is a path into the request, and `line` a line of that file."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, error: PhonotactError) -> "Problem":
        status = _STATUS[type(error)]
        detail = str(error).encode(errors="replace").decode()
        return cls(
            title=HTTPStatus(status).phrase,
            status=status,
            detail=detail,
            field=error.field,
            line=error.line,
        )

    @classmethod
    def of_kind(cls, kind: str, cause: str, field: str | None, line: int | None) -> "Problem":
        """From a stored error. `kind` names its class, and any but ours is an internal fault."""
        known = next((each for each in _STATUS if each.__name__ == kind), None)
        return cls.of(known(cause, field, line)) if known else cls.plain(500, cause)

    @classmethod
    def plain(cls, status: int, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail)

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        return Response(
            self.model_dump_json(), self.status, headers or _HEADERS.get(self.status), MEDIA_TYPE
        )


def install(app: FastAPI) -> None:
    async def ours(_request: Request, error: Exception) -> Response:
        if isinstance(error, AbandonedError):
            return Response(status_code=_CLIENT_CLOSED)
        if isinstance(error, RequestValidationError):
            error = invalid(error.errors(), skip=1)
        if isinstance(error, HTTPException):
            return Problem.plain(error.status_code, error.detail).response(error.headers)
        assert isinstance(error, PhonotactError)
        return Problem.of(error).response()

    for kind in (PhonotactError, AbandonedError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, ours)
