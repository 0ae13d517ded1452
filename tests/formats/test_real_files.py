"""Files that the real programs wrote."""

import numpy as np
import pytest

from phonotact.errors import PhonotactError
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.lattice.edit import as_words
from phonotact.lattice.spans import cluster, merge, spans_of
from tests.builders import spoken

FIRST_WORDS = {
    "allosaurus/timestamps.txt": ("æ", 0.21),
    "allosaurus/topk5.txt": ("a", 0),
    "ctm/kaldi_0920_int.ctm": ("happy", 0.22),
    "ctm/sctk_lvc_hypc.ctm": ("THEY", 0.05),
    "ctm/sctk_lvc_hypr.ctm": ("FIVE", 167.08),
    "ctm/sctk_rover.ctm": ("b", 0.05),
    "ctm/sctk_test.cantonese.ctm": ("食", 11.24),
    "htk_labels/phnrec_test.rec": ("pau", 0),
    "htk_labels/phnrec_test_en.rec": ("pau", 0),
    "htk_labels/phnrec_test_hu.rec": ("pau", 0),
    "htk_labels/phnrec_test_ru.rec": ("spk", 0),
    "kaldi/puigcerver_compact.txt": ("a", 0),
    "kaldi/puigcerver_noncompact.txt": ("a", 0),
    "slf/sphinx4_correct.slf": ("face", 0.07),
    "textgrid/bobby_phones.TextGrid": ("B", 0.065),
    "textgrid/bobby_phones_elan.TextGrid": ("B", 0.065),
    "textgrid/bobby_words_with_newlines.TextGrid": ('"""BOBBY"""\nNoun', 0.065),
    "textgrid/mary.TextGrid": ("mary", 0.315),
    "textgrid/mary_longfile.TextGrid": ("mary", 0.315),
    "textgrid/mary_with_negative_zero.TextGrid": ("mary", 0.315),
    "vosk/api_example.json": ("what", 0.87),
    "whisper/timestamped_fr.json": ("Bonjour !", 0.42),
    "whisper/whisperx_aligned.json": ("This", 2.878),
    "whisper/whisperx_unaligned.json": ("This", 2.858),
    "services/assemblyai.json": ("Yeah.", 0.17),
    "services/aws_transcribe.json": ("There", 13.03),
    "services/azure_batch.json": ("run", 0.04),
    "services/deepgram.json": ("Yeah.", 0.08),
    "services/elevenlabs.json": ("Hello", 0.199),
    "services/google_stt.json": ("There", 12.9),
    "services/openai_verbose.json": ("Galileo", 0.0),
    "services/revai.json": ("Hello", 0.075),
    "services/sherpa_onnx.json": ("AFTER", 0.0),
    "services/speechmatics_v1.json": ("There", 13.05),
}
REFUSED = {
    "ctm/sctk_mand_hyp.ctm": "charset",
    "kaldi/arc_post_0920.txt": "lattice-arc-post",
    "kaldi/words_0920.txt": "symbol table",
    "sausage/kaldi_0920.times": "`times`",
    "slf/pocketsphinx_0920_p_all_1.slf": "every p= is 1",
    "sphinx/pocketsphinx_0920.lat": "write_htk",
    "sphinx/unreachable.lat": "write_htk",
    "textgrid/all_tiers_have_the_same_name.TextGrid": "`tier`",
    "nist_kws/test5.kwlist.xml": "XML",
}
ONE_LATTICE = [
    "kaldi/compact_0920.ark",
    "kaldi/compact_0920.txt",
    "kaldi/compact_0920_symbols.txt",
    "kaldi/lattice_0920.ark.gz",
    "kaldi/lattice_0920.txt.gz",
    "slf/kaldi_convert_slf_links_0920.slf",
    "slf/kaldi_convert_slf_nodes_0920.slf",
    "slf/pocketsphinx_0920.slf.gz",
]


@pytest.fixture
def load(shared):
    def load(name, **more):
        folder = shared / "formats"
        table = next(
            (f"{k}_words.txt" for k in ("puigcerver", "theanolm") if k in name), "words_0920.txt"
        )
        tables = {"symbols": f"kaldi/{table}", "times": "sausage/kaldi_0920.times"}
        texts = {option: (folder / path).read_text() for option, path in tables.items()}
        return read(
            Output((folder / name).read_bytes(), ReadOptions(frame_shift=0.01, **texts, **more))
        )[0]

    return load


def hits(lattice):
    lattice = as_words(lattice)
    found = zip(*cluster(merge(spans_of(lattice)).spans).spans, strict=True)
    return [(lattice.symbols[k], a, b, p) for k, a, b, p in found if k]


@pytest.mark.parametrize("name", FIRST_WORDS)
def test_is_read(load, name):
    assert spoken(load(name))[0][:2] == pytest.approx(FIRST_WORDS[name], abs=1e-3)


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused_with_its_cause(load, name):
    with pytest.raises(PhonotactError, match=REFUSED[name]):
        load(name)


@pytest.mark.parametrize("name", [*ONE_LATTICE, "sausage/kaldi_0920.sau"])
def test_one_lattice_gives_the_same_hits_in_every_format(load, name):
    # A sausage moves each word to its bin's mean times, and splits a word that spans two bins.
    slack_s, least = (0.11, 0.7) if "sausage" in name else (0.0101, 0.03)
    found = hits(load(name))
    wanted = [hit for hit in hits(load("slf/pocketsphinx_0920.slf")) if hit[3] > least]
    assert len(wanted) > 10
    for word, start_s, end_s, posterior in wanted:
        near = [
            p
            for w, a, b, p in found
            if w == word and max(abs(a - start_s), abs(b - end_s)) <= slack_s
        ]
        assert near == [pytest.approx(posterior, abs=0.02)], word


def test_posteriors_equal_kaldis(load, shared):
    rows = np.loadtxt(shared / "formats/kaldi/arc_post_0920.txt", usecols=(1, 2, 3, 4))
    rows = rows[rows[:, 3] > 0]
    lattice = load("kaldi/compact_0920.txt")
    ours = np.column_stack([*lattice.fine_frames, lattice.posterior])[lattice.label > 0]
    theirs = np.column_stack([rows[:, 0], rows[:, 0] + rows[:, 1], rows[:, 2]])
    np.testing.assert_allclose(sorted(ours.tolist()), sorted(theirs.tolist()), atol=1e-5)


def test_times_equal_the_decoders_own(load, shared):
    found = {row[:3] for row in spoken(load("slf/pocketsphinx_0920.slf"))}
    for row in (
        (shared / "formats/sphinx/pocketsphinx_0920.best_path.txt").read_text().splitlines()[1:-1]
    ):
        word, first, last, _ = row.split()
        assert (word.partition("(")[0], int(first) / 100, (int(last) + 1) / 100) in found


def test_htk_and_kaldi_forms_of_the_htk_books_lattice_agree_on_its_words(load):
    forms = [
        load("slf/theanolm_htkbook.slf"),
        load("kaldi/theanolm_lattice.lat", acoustic_scale=0.08),
    ]
    assert [[w for w, *_, p in spoken(own) if p > 0.5] for own in forms] == [
        ["it", "didn't", "elaborate"]
    ] * 2
    assert [own.origin.timed for own in forms] == [True, False]
