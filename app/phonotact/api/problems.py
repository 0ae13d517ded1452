"""Errors as RFC 9457 problem documents, or OpenAI's on its routes. One table gives the status."""

import re
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from phonotact import errors
from phonotact.errors import PhonotactError
from phonotact.requests.fields import invalid
from phonotact.work import QuotaError

MEDIA_TYPE = "application/problem+json"
OPENAI_PATHS = re.compile(r"/v1/(audio|models)(/.*)?", re.DOTALL)


class UnauthorizedError(PhonotactError):
    """There is no valid key."""


class ForbiddenError(PhonotactError):
    """This caller may not do this."""


class OverloadError(PhonotactError):
    """The worker has all that it can take for now."""


class StalledError(PhonotactError):
    """A live call's client has stopped sending, or stopped reading."""


class AbandonedError(Exception):
    """The client has left. It is no `PhonotactError`, so that no batch takes it for an item's."""


_CLIENT_CLOSED = 499
"""As nginx logs it. Nobody receives it."""

_STATUS: dict[type[PhonotactError], int] = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    errors.NotFoundError: 404,
    StalledError: 408,
    errors.ConflictError: 409,
    errors.PreconditionError: 412,
    errors.LimitError: 413,
    QuotaError: 413,
    errors.InputError: 422,
    errors.FormatError: 422,
    errors.OptionError: 422,
    errors.ModelError: 503,
    errors.StoreError: 503,
    errors.WorkerError: 503,
    errors.QueueFullError: 503,
    OverloadError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class OpenAiFault(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class OpenAiError(BaseModel):
    error: OpenAiFault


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
        return _Refusal(self, headers or _HEADERS.get(self.status))

    def for_openai(self) -> OpenAiError:
        is_no_model = (self.status, self.field) == (404, "model")
        fault = OpenAiFault(
            message=self.detail,
            type="server_error" if self.status >= 500 else "invalid_request_error",
            param=self.field,
            code="model_not_found" if is_no_model else {401: "invalid_api_key"}.get(self.status),
        )
        return OpenAiError(error=fault)


class _Refusal(Response):
    """It takes its shape from the path when it is sent, so no middleware need know the routes."""

    def __init__(self, problem: Problem, headers: Mapping[str, str] | None) -> None:
        super().__init__(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)
        self._problem, self._given_headers = problem, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not OPENAI_PATHS.fullmatch(scope["path"].removeprefix(scope.get("root_path", ""))):
            await super().__call__(scope, receive, send)
            return
        body = self._problem.for_openai().model_dump_json()
        status = 400 if self.status_code == 422 else self.status_code
        await Response(body, status, self._given_headers, "application/json")(scope, receive, send)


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
