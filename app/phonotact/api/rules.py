"""Routes for a collection's rules, and for the events that they and storing write."""

from fastapi import APIRouter

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices, CallersRights, Cursor, FilterText, Limit, wanted_by
from phonotact.api.jobs import AppJobs
from phonotact.requests.collections import RuleRequest
from phonotact.requests.fields import Name, TagKey
from phonotact.services import events
from phonotact.services.events import EventPage, EventType
from phonotact.services.rules import RuleCounts, RuleInfo, RuleList

# `/docs` groups routes by tag, and these examples must run before the collection is deleted.
router = APIRouter(route_class=BodyRoute, prefix="/v1", tags=["Collections"])


@router.put("/collections/{name}/rules/{rule}")
def put_rule(
    name: Name, rule: Name, body: RuleRequest, services: AppServices, jobs: AppJobs
) -> RuleInfo:
    """Save a query, to be run on each recording as it is stored. A job runs it on older ones."""
    saved = services.rules.put(name, body.named(rule))
    if saved.job:
        jobs.wake()
    return saved


@router.get("/collections/{name}/rules/{rule}")
def get_rule(name: Name, rule: Name, services: AppServices) -> RuleInfo:
    return services.rules.get(name, rule)


@router.delete("/collections/{name}/rules/{rule}", status_code=204)
def delete_rule(name: Name, rule: Name, services: AppServices) -> None:
    services.rules.delete(name, rule)


@router.get("/collections/{name}/rules")
def list_rules(name: Name, services: AppServices) -> RuleList:
    return services.rules.all(name)


@router.get("/collections/{name}/rule-counts")
def count_rules(
    name: Name, services: AppServices, group_by: TagKey | None = None, filter: FilterText = None
) -> RuleCounts:
    """The recordings that each rule holds for: by a metadata key, or else by the day of storing."""
    return services.rules.counts(name, wanted_by(filter), group_by)


@router.get("/events")
def list_events(
    services: AppServices,
    rights: CallersRights,
    collection: Name | None = None,
    type: EventType | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> EventPage:
    """Oldest first. A reader that keeps its cursor misses none."""
    visible = rights.readable.only(collection)
    return events.list_events(services.database, visible, type, cursor, limit)
