"""A worker: it takes one job at a time, has its process run it, and holds the lease meanwhile."""

import logging
import multiprocessing
import time
from contextlib import suppress

from phonotact import limits
from phonotact.errors import StoreError, WorkerError
from phonotact.jobs import process
from phonotact.jobs.loop import PAUSE_S, Loop
from phonotact.jobs.process import Done
from phonotact.jobs.service import STALLED, WORKER_DIED, Jobs
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.store.jobs import Lease

_log = logging.getLogger("phonotact")

_LOOK_S = 0.5
"""Between two looks for a job, or for a reason to stop."""
_RENEW_S = 1.0
_RECOVER_S = 2.0
_GRACE_S = 10.0
"""A job that is told to stop has this long before its process is killed."""
_IDLE_S = 300.0
"""With no job for this long, the process ends and gives its memory back."""


class _Process:
    def __init__(self, settings: Settings, niceness: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=process.serve, args=(settings, theirs, niceness), daemon=True
        )
        self._process.start()
        theirs.close()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def send(self, message: Lease | None) -> None:
        with suppress(OSError):  # it has died, as `receive` will say
            self.pipe.send(message)

    def receive(self) -> Done | float | None:
        """None if it has nothing to say yet."""
        try:
            message: Done | float | None = self.pipe.recv() if self.pipe.poll(_LOOK_S) else None
        except (EOFError, OSError):
            self.kill()
            return Done(WORKER_DIED, is_transient=True)
        return message

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


class Runner(Loop):
    """Its process starts at the first job, with `niceness`."""

    def __init__(self, services: Services, jobs: Jobs, niceness: int = 0) -> None:
        super().__init__("Jobs")
        self._services, self._jobs, self._niceness = services, jobs, niceness
        self._lease_s = services.settings.job_lease
        self._process: _Process | None = None
        self._recovered_at = self._busy_at = float("-inf")

    def __exit__(self, *_: object) -> None:
        """A running job goes back to the queue, and does not count as having failed."""
        self._stopping.set()
        self._jobs.submitted.set()
        super().__exit__()

    def _work(self) -> None:
        super()._work()
        self._end_process()

    def _step(self) -> None:
        self._jobs.submitted.clear()
        if time.monotonic() - self._recovered_at > _RECOVER_S:
            if self._services.database.is_read_only():
                self._stopping.wait(PAUSE_S)
                return
            self._jobs.recover()
            self._recovered_at = time.monotonic()
        if self._jobs.is_any_due() and (ready := self._ready_process()):
            self._busy_at = time.monotonic()
            if lease := self._jobs.take(self._lease_s):
                self._attempt(ready, lease)
                self._busy_at = time.monotonic()
                return
        if time.monotonic() - self._busy_at > _IDLE_S:
            self._end_process()
        self._jobs.submitted.wait(_LOOK_S)

    def _ready_process(self) -> _Process | None:
        """It loads before a job is taken, so that no job is blamed for a worker that cannot."""
        if self._process and self._process.is_alive:
            return self._process
        self._end_process()
        self._process = _Process(self._services.settings, self._niceness)
        while not isinstance(done := self._process.receive(), Done):
            if self._stopping.is_set():
                return None
        if done.failure:
            self._end_process()
            cause = "it died" if done.failure == WORKER_DIED else done.failure.cause
            raise WorkerError(f"their process did not start: {cause}")
        return self._process

    def _attempt(self, ready: _Process, lease: Lease) -> None:
        began = time.monotonic()
        try:
            done = self._watch(ready, lease)
        except BaseException:  # it must not be sent another job while it runs this one
            self._end_process()
            raise
        if done is None or (done.failure == WORKER_DIED and self._stopping.is_set()):
            self._end_process()
            self._jobs.give_back(lease, None)
            return
        fields = {"job": lease.job, "ms": round(1000 * (time.monotonic() - began), 2)}
        fields |= {"error": done.failure.kind} if done.failure else {}
        fields |= {"trace": done.trace} if done.trace else {}
        level = (
            logging.ERROR if done.trace or done.is_transient or done.lacks_model else logging.INFO
        )
        _log.log(level, "job", extra={"fields": fields})
        if done.is_transient:
            self._jobs.give_back(lease, done.failure)
            self._stopping.wait(0 if done.failure == WORKER_DIED else PAUSE_S)
        elif done.failure and done.lacks_model:
            self._jobs.postpone(lease, done.failure)
        elif done.failure:
            self._jobs.fail(lease, done.failure)

    def _watch(self, ready: _Process, lease: Lease) -> Done | None:
        """Run the job to its end. None if its process has to be killed first."""
        ready.send(lease)
        progress, renewed_at, kill_at = 0.0, time.monotonic(), None
        advanced_at = renewed_at
        while not isinstance(message := ready.receive(), Done):
            progress, now = max(progress, message or 0.0), time.monotonic()
            if self._stopping.is_set() or (kill_at and now > kill_at):
                return None
            if message is not None:
                advanced_at = now
            elif now - advanced_at > limits.JOB_STALL_S:
                self._end_process()
                return Done(STALLED)
            if not kill_at and now - renewed_at > _RENEW_S:
                renewed_at = now
                with suppress(StoreError):  # the work goes on through a short outage
                    if not self._jobs.renew(lease, self._lease_s, progress):
                        ready.send(None)
                        kill_at = time.monotonic() + _GRACE_S
        return message

    def _end_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None
