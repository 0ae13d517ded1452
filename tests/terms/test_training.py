"""A CTC part that is trained on decoded audio, and kept in a user's model folder."""

from dataclasses import replace

import numpy as np

from phonotact.evaluation.twv import Word
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.lattice import EMPTY
from phonotact.lattice.edit import as_words
from phonotact.lattice.posteriors import best_arcs
from phonotact.models import folder, saving
from phonotact.services.terms import find_terms
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.terms.training.ctc import fit_ctc_model
from tests.builders import example


def test_a_folders_ctc_part_scores_audio_in_place_of_the_starters(whisper, starter, tmp_path):
    services = starter.app.state.services
    (call,) = services.terms_ingest().channels(SpeechInput(audio=Output(example("call.mp3"))))
    words = as_words(call.words)
    said = [
        Word(("call", "1"), "", words.start_s[k], words.end_s[k], words.symbols[words.label[k]])
        for k in best_arcs(words)
        if words.label[k] != EMPTY
    ]
    silent = replace(call, words=call.words.select(np.empty(0, np.int64)))
    models = services.models
    model = fit_ctc_model(models.ctc.model.head, [call, silent], [said, []], models.terms.model)
    saving.save_ctc(tmp_path, model, "Ours")

    ours, theirs = (
        find_terms(each, [call], [TermQuery("password")], SearchOptions()).hits[0]
        for each in (folder.load(tmp_path), models)
    )
    assert ours.decision
    assert ours.start == theirs.start and ours.score != theirs.score
