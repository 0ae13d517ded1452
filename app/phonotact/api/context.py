"""Dependencies and query parameters that routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request

from phonotact import limits
from phonotact.requests.fields import Name
from phonotact.services.container import Services


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


AppServices = Annotated[Services, Depends(_services)]
Cursor = Annotated[Name | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
