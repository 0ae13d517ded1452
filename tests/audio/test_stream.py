"""A recognizer as a stream, of which a whole file is one case."""

import numpy as np
import pytest

from phonotact.bundled import EXAMPLES
from phonotact.ingest.needs import Needs
from phonotact.lattice import Origin
from phonotact.models import folder
from phonotact.recognizers.protocol import Task
from phonotact.recognizers.registry import RecognizerSettings, in_this_process
from phonotact.terms.transcript import Transcript


@pytest.fixture(scope="module")
def call(whisper):
    from phonotact.audio.decode import decode

    return decode((EXAMPLES / "call.mp3").read_bytes()).channels[0]


def opened(**options):
    registry = in_this_process(RecognizerSettings())
    needs = Needs.for_terms(folder.load(None), registry)
    task = Task(needs.from_audio, needs.window_s, models=needs.models, **options)
    return registry.open(Origin(), task, offset_s=100)


def text_at(channel, start_s, end_s):
    return Transcript.of(channel.words).quote(start_s, end_s).text


def test_pieces_give_what_the_whole_file_gives_and_results_come_on_the_way(call):
    whole, stream = opened(passage_s=8).finish(call), opened(passage_s=8)
    for piece in np.array_split(call, 37):
        stream.accept(piece)
    early, late = stream.results(), stream.finish()
    assert 104 < early.duration_s < late.duration_s == pytest.approx(100 + len(call) / 16_000)
    assert text_at(late, 100, 130).startswith(text_at(early, 100, 130))
    assert text_at(late, 100, 130) == text_at(whole, 100, 130)
    assert text_at(late, 120.2, 120.8).startswith("password")
    assert (late.posteriors.letters == whole.posteriors.letters).all()
    assert late.timeline.language_at(108.5) == "es"


def test_a_stream_that_got_nothing_has_no_speech(whisper):
    channel = opened().finish()
    assert (channel.timeline.likeliest, channel.words.n_arcs) == ([], 0)
