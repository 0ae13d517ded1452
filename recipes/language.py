"""The starter's language part, with every number that is fitted for it."""

from dataclasses import replace

import numpy as np

from phonotact.cli.console import progress
from phonotact.language.audio_weights import AudioWeights, OpenSetWeights, TimelineWeights
from phonotact.language.training.examples import speaker_folds
from phonotact.language.training.fit import Options
from phonotact.models import saving
from phonotact.progress import silent
from phonotact.training.train_language import fit_utterances
from recipes import language_data, open_set, timeline
from recipes.language_data import WHISPER
from recipes.rounding import rounded

ABOUT = "The starter, for PocketSphinx 5 with its US English models, and for audio. "
HELD_OUT = ["de es fi ru ar", "nl it et tr zh", "sv fr fa ja"]
"""The trained languages that each fold's model lacks."""


def build_language(data, out, every=1):
    """From the benchmark folder into the model folder `out`. Gives the lines of a report."""
    speech = language_data.read(data, share=1 / every)
    weights, tuning_report = fit_weights(speech)
    model, references, report = fit_utterances(speech.train, speech.dev, Options(), progress)
    profiles = open_set.profiles(model, speech.audio_only)
    about = f"{ABOUT}{report[0]} From audio it has also learned {', '.join(profiles.languages)}."
    model = replace(model, audio_weights=weights, profiles=profiles)
    model = replace(model, published=rounded(model.published), streams=rounded(model.streams))
    saving.save_language(out, model, references, about)
    return report + tuning_report


def fit_weights(speech):
    """On models that have heard neither the trials' speakers nor some of their languages."""
    unfitted = AudioWeights(
        OpenSetWeights(*np.zeros(len(OpenSetWeights._fields))),
        open_set.logit_bias([*speech.train, *speech.audio_only]),
        TimelineWeights(*np.zeros(len(TimelineWeights._fields))),
    )
    rng, models, turns = np.random.default_rng(0), [], []
    for k in progress(range(len(HELD_OUT)), "Holding languages out"):
        model, unheard = fold_model(speech, k)
        models.append(model := replace(model, audio_weights=unfitted))
        short, long = [*speech.dev, *unheard], [*speech.long_dev, *unheard]
        turns += [
            open_set.trials(model, speech.train, short, long, rng) for _ in range(open_set.N_TURNS)
        ]
    weights = replace(unfitted, open_set=open_set.fit(turns))
    models = [replace(model, audio_weights=weights) for model in models]
    of_timeline, report = timeline.fit(models, speech.recordings)
    return replace(weights, timeline=of_timeline), open_set.report(turns, weights.open_set) + report


def fold_model(speech, k):
    """A model for audio alone, and the clips of `audio_only` whose speakers it has not heard."""
    every = (recording for own in speech.recordings.values() for recording in own)
    in_trials = {span.speaker for recording in every for span in recording.spans}
    kept = [
        replace(u, outputs=[own for own in u.outputs if WHISPER in own.recognizers])
        for u in speech.train
        if u.language not in HELD_OUT[k].split() and WHISPER in u.recognizers
    ]
    model, _, _ = fit_utterances(_without(in_trials, kept), None, Options(), silent)

    clips, n_folds = speech.audio_only, len(HELD_OUT)
    language, speaker = (
        np.unique([getattr(u, name) for u in clips], return_inverse=True)[1]
        for name in ("language", "speaker")
    )
    fold = speaker_folds(language, speaker, np.arange(len(clips)), n_folds)
    heard = [u for u, j, own in zip(clips, language, fold, strict=True) if k not in (own, j % 4)]
    unheard = [u for u, own in zip(clips, fold, strict=True) if own == k and not u.is_copy]
    return replace(model, profiles=open_set.profiles(model, heard)), unheard


def _without(speakers, utterances):
    """Without those speakers' utterances, in each language that keeps at least ten."""
    kept = [u.language for u in utterances if u.speaker not in speakers]
    scarce = {u.language for u in utterances} - {name for name in {*kept} if kept.count(name) >= 10}
    return [u for u in utterances if u.speaker not in speakers or u.language in scarce]
