"""Errors that a user can act on. They say where, what and how to mend it."""


class PhonotactError(Exception):
    """A fault with a `cause`, found in `field` (a request field or a file) at `line`.

    `needs` names the option that a file cannot be read without, if that is the fault.
    """

    def __init__(
        self,
        cause: str,
        field: str | None = None,
        line: int | None = None,
        needs: str | None = None,
    ) -> None:
        super().__init__(cause, field, line, needs)
        self.needs = needs
        self.cause = cause
        self.field = field
        self.line = line

    def within(self, field: str) -> "PhonotactError":
        """Itself, now found inside `field`."""
        self.field = f"{field}.{self.field}" if self.field else field
        return self

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.field, f"line {self.line}" if self.line else None]))
        return f"{place}: {self.cause}" if place else self.cause


class InputError(PhonotactError):
    """The input is well formed but cannot be answered."""


class FormatError(InputError):
    """A file breaks the rules of its format."""


class OptionError(InputError):
    """An option cannot be honoured, whatever the speech, so a batch stops at once."""


class LimitError(PhonotactError):
    """The input is past a stated limit."""


class NotFoundError(PhonotactError):
    """No such reference, collection, recording or job."""


class ConflictError(PhonotactError):
    """Work that is under way would undo this."""


class PreconditionError(PhonotactError):
    """A recording is not as the caller required it to be: absent, or unchanged."""


class ModelError(PhonotactError):
    """A model folder cannot be loaded."""


class StoreError(PhonotactError):
    """The database cannot be reached or used."""


class WorkerError(PhonotactError):
    """A worker process died."""


class QueueFullError(PhonotactError):
    """No more jobs can be accepted for now."""


class blame:  # noqa: N801 - it reads as a function
    """Attribute errors raised inside to `field`. Nested uses join with dots: `items.3.phones`."""

    def __init__(self, field: str) -> None:
        self._field = field

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, PhonotactError):
            error.within(self._field)


def quoted(text: object, most: int = 40) -> str:
    """A piece of the user's input, escaped and short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= most else text[:most] + "…")
