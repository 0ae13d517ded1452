"""What a route gets beside its parameters."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Query, Request

from app import limits
from app.api.admission import Ticket
from app.api.fields import Name
from app.services.container import Services


class _Context(NamedTuple):
    services: Services
    ticket: Ticket


async def _context(request: Request) -> _Context:
    return _Context(request.app.state.services, Ticket.current())


Context = Annotated[_Context, Depends(_context)]
Cursor = Annotated[Name | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
