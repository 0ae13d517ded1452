"""Dependencies and query parameters that routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from phonotact import limits
from phonotact.api.access import rights_in
from phonotact.api.body import parse_json
from phonotact.api.keys import Rights
from phonotact.archive.filters import Filter
from phonotact.errors import blame
from phonotact.requests.collections import Filtered
from phonotact.requests.fields import Name, checked
from phonotact.services.container import Services


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _rights(request: Request) -> Rights:
    return rights_in(request.scope)


def wanted_by(filter: str | None) -> Filter:
    """From a `FilterText`."""
    with blame("filter"):
        given = {} if filter is None else parse_json(filter.encode() or b"null")
    return checked(Filtered, {"filter": given}).wanted()


CallersRights = Annotated[Rights, Depends(_rights)]
FilterText = Annotated[str | None, Query(description="As in a search, written as JSON.")]
AppServices = Annotated[Services, Depends(_services)]
Cursor = Annotated[Name | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
