"""Score decoded channels, as many at once as can be, since a short one is mostly fixed costs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phonotact import work
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, LimitError
from phonotact.language.corpus import Corpus
from phonotact.language.identify import LidOptions, identify
from phonotact.language.inputs import LidInput, end_to_end
from phonotact.language.model import LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models.folder import ModelPart
from phonotact.services.language_results import LanguageResult, results_of

ItemError = InputError | LimitError
"""What is wrong with one query of a batch."""

_SECONDS_AT_ONCE = 600.0
"""Enough to share the fixed costs, and little enough to stay in the processor's cache."""


class Trial(NamedTuple):
    """One channel as the model takes it, and what is asked about it."""

    speech: LidInput
    options: LidOptions
    origin: Origin
    notes: list[str]

    @classmethod
    def of(cls, model: LanguageIdModel, channel: DecodedChannel, options: LidOptions) -> "Trial":
        notes = channel.notes + [
            f"The model was not trained on lattices of `{name}`, so it took the best path."
            for name, lattice in channel.phones.items()
            if lattice.has_choices and name not in model.lattice_recognizers
        ]
        speech = model.prepare(channel.phones, channel.embeddings)
        return cls(speech, options, channel.origin, notes)


def score_each(
    part: ModelPart[LanguageIdModel], corpus: Corpus, trials: Iterable[Trial]
) -> Iterator[LanguageResult | ItemError]:
    """In order: each trial's result, or what is wrong with it."""
    for run in work.paced(_runs(trials)):
        try:
            yield from score_together(part, corpus, run)
        except work.QuotaError:
            raise
        except (InputError, LimitError) as error:
            if len(run) == 1:
                yield error
            else:  # each alone, to find whose fault it is
                for trial in run:
                    yield from score_each(part, corpus, [trial])


def score_together(
    part: ModelPart[LanguageIdModel], corpus: Corpus, run: Sequence[Trial]
) -> list[LanguageResult]:
    """The results of one trial, or of several that are alike, from one pass through the model."""
    speech = end_to_end([trial.speech for trial in run])
    answers = identify(part.model, corpus, speech, run[0].options)
    names = [(trial.origin.recording, trial.origin.channel) for trial in run]
    results = list(results_of(answers, part, corpus, names, []))
    for result, trial in zip(results, run, strict=True):
        result.notes[:0] = trial.notes
    return results


def _runs(trials: Iterable[Trial]) -> Iterator[list[Trial]]:
    """Neighbours that have the same options, recognizers and form, and can be laid end to end."""
    run: list[Trial] = []
    run_kind, run_s = None, 0.0
    for trial in trials:
        speech, options = trial.speech, trial.options
        is_alone = options.timeline or not speech.can_be_joined
        kind = None if is_alone else (options, speech.recognizers, speech.form)
        if run and (is_alone or kind != run_kind or run_s + speech.duration_s > _SECONDS_AT_ONCE):
            yield run
            run, run_s = [], 0.0
        run.append(trial)
        run_kind, run_s = kind, run_s + max(speech.duration_s, 1.0)
    if run:
        yield run
