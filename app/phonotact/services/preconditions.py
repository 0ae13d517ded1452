"""What a caller may require of a resource before it is read or changed, as in RFC 9110."""

from typing import NamedTuple

from phonotact.errors import PreconditionError

ANY = "*"


class Precondition(NamedTuple):
    """Entity tags with their quotes and any `W/`, or `ANY`. None sets no condition."""

    if_match: tuple[str, ...] | None = None
    if_none_match: tuple[str, ...] | None = None

    def matches(self, etag: str | None) -> bool:
        """Whether `if_match` holds. `etag` is None for what does not exist."""
        if self.if_match is None:
            return True
        is_strong = etag is not None and not etag.startswith("W/")
        return (etag is not None and ANY in self.if_match) or (is_strong and etag in self.if_match)

    def matches_none(self, etag: str | None) -> bool:
        """Whether `if_none_match` holds."""
        known = {tag.removeprefix("W/") for tag in self.if_none_match or ()}
        return etag is None or known.isdisjoint([ANY, etag.removeprefix("W/")])

    def check_write(self, what: str, etag: str | None, *, is_awaited: bool) -> None:
        """Refuse a write to `what`. If it `is_awaited`, a job has been promised an earlier one."""
        if not self.matches(etag):
            raise PreconditionError(
                f"the {what} has changed. Get it again for its ETag"
                if etag
                else f"there is no {what} to match"
            )
        if not self.matches_none(etag):
            raise PreconditionError(f"there is a {what} already")
        if is_awaited and (self.if_none_match or ANY not in (self.if_match or [ANY])):
            raise PreconditionError(f"a job is storing the {what} already")


UNCONDITIONAL = Precondition()
