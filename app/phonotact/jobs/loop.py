"""A thread that repeats one step of background work, and outlasts the database's outages."""

import logging
import threading
from abc import ABC, abstractmethod

from phonotact.errors import PhonotactError

_log = logging.getLogger("phonotact")

PAUSE_S = 5.0
"""The wait after a transient fault."""
_EXIT_S = 10.0


class Loop(ABC):
    """It works while its context is open. `what` names the work in the log."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name=what, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_EXIT_S)

    @abstractmethod
    def _step(self) -> None:
        """Do what is due, or wait a while for `_stopping`."""

    def _work(self) -> None:
        last_fault = None
        while not self._stopping.is_set():
            try:
                self._step()
                last_fault = None
            except Exception as error:
                if str(error) != last_fault:  # an outage is logged once
                    cause = error if isinstance(error, PhonotactError) else "an internal fault"
                    _log.warning(
                        "%s cannot run for now: %s", self._what, cause, exc_info=cause is not error
                    )
                last_fault = str(error)
                self._stopping.wait(PAUSE_S)
