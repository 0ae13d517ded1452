"""The README's figures from audio, on as much of the benchmark as a test can afford.

Each floor is within 0.03 of what its slice gives.
"""

from operator import itemgetter

import numpy as np
import pytest

from benchmarks import conversation
from benchmarks.audio import ask, eer_percent, percent_right
from benchmarks.audio_terms import Bench
from benchmarks.clips import as_wav, labelled, recordings
from benchmarks.faster_whisper_peer import as_file
from benchmarks.harness import Client
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.lattice.posteriors import best_arcs
from phonotact.library import Service
from phonotact.settings import Settings
from tests.commands import running

pytestmark = pytest.mark.usefixtures("whisper")


def measured(shared, name, every):
    folder = shared / "data" / name / "test"
    audio = dict(recordings(folder, every=every))
    return conversation.ours(Service(Settings(threads=1)), folder, audio)


@pytest.mark.parametrize(
    ("name", "every", "least_atwv", "least_english"),
    [("turns", 2, 0.715, 0), ("accents", 2, 0.585, 0.97), ("meetings", 1, 0.555, 0.96)],
)
def test_terms_in_conversation(shared, name, every, least_atwv, least_english):
    figures, english = measured(shared, name, every)
    assert figures.atwv >= least_atwv
    assert english >= least_english


def test_digits_on_the_telephone(shared):
    figures, _ = measured(shared, "cards", 2)
    assert figures.n_right >= 0.945 * figures.n_said


def test_terms_in_read_english_and_in_its_bare_transcript(shared, tmp_path):
    bench = Bench(shared / "data", tmp_path, "whisper-base")
    channels = bench.services.terms_ingest().channels
    heard = {
        id_: channels(SpeechInput(audio=Output(as_wav(samples))))[0]
        for id_, samples in recordings(shared / "data/std/test", every=4)
    }
    bench.excerpts = [excerpt for excerpt in bench.excerpts if excerpt.channel[0] in heard]

    def bare(lattice):
        """The best words with their confidences, as Whisper's own program would write them."""
        best = lattice.select(best_arcs(lattice))
        arcs = np.column_stack([best.start_s, best.end_s, best.posterior.clip(0, 1)]).tolist()
        words = [
            {"word": f" {best.symbols[label]}", "start": start, "end": end, "probability": p}
            for label, (start, end, p) in sorted(
                zip(best.label, arcs, strict=True), key=itemgetter(1)
            )
            if label
        ]
        return channels(SpeechInput(words=Output(as_file({"language": "en", "words": words}))))[0]

    written = {id_: bare(channel.words) for id_, channel in heard.items()}
    (known, unknown), (known_in_text, _) = (
        map(float, bench.atwv(bench.keyword_search(*each, "en")))
        for each in [("heard", heard), ("written", written)]
    )
    assert known >= 0.915 and unknown >= 0.775
    assert known_in_text >= 0.91


def test_the_language_of_short_clips(shared, sqlite_url):
    with running(database_url=sqlite_url) as server:
        client = Client(server.port)
        trained = client.call("GET", "/v1/model")["languages"]
        trials = labelled(shared / "data/lid/test-3s")[::3]
        others = labelled(shared / "data/languages/test")[::2]
        answers = [ask(client, samples) for _, samples in trials]
        named = [ask(client, samples)["language"] for _, samples in others]
    assert eer_percent(trials, answers, trained) <= 4.5
    assert percent_right(others, named) >= 70.5
