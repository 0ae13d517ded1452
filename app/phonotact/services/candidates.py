"""Checking `candidates` that are to hold for speech which has yet to come."""

from collections.abc import Sequence

from phonotact.language.choice import Choice
from phonotact.services.container import Services
from phonotact.text.languages import NAMED_CODES


def check_candidates(services: Services, candidates: Sequence[str] | None) -> None:
    if candidates:
        Choice.of(sorted({*NAMED_CODES, *services.corpus().scorers.languages}), candidates, None)
