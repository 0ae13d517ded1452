import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize

from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.phones import PhoneLattice
from phonotact.language.adaptation import Adaptation
from phonotact.language.clusters import cluster
from phonotact.language.counts import BLOCK_SHIFT, Rows, count
from phonotact.language.features import Linear
from phonotact.language.feedback import FeedbackSettings, VectorIndex, expand
from phonotact.language.inputs import LidInput
from phonotact.language.model import Analysis
from phonotact.language.sketch import BITS, signatures
from phonotact.language.training.examples import speaker_folds
from phonotact.language.training.published import _stack
from phonotact.lattice.phones import PhoneSet
from phonotact.models import folder
from tests.builders import ctm, make_lattice, read_one, speak

BANK = VectorIndex(np.array([[2.0, 0], [1, 1], [0, 3], [-1, 0]]))
QUERY = np.array([[1.0, 0.1]])


def speech_of(lattice):
    return LidInput({"r": PhoneLattice.of(lattice, PhoneSet(("a", "b", "c")))})


def test_a_lattice_gives_expected_bigram_counts():
    speech = speech_of(make_lattice([(0, 1, "a", 1), (1, 2, "b", 3), (1, 2, "c", 1)]))
    _, codes, counts = count(speech, speech.cut(), "r/ngrams")
    bigrams = {
        divmod(int(c), 4): float(n)
        for c, n in zip(codes, counts, strict=True)
        if c >> BLOCK_SHIFT == 0
    }
    assert bigrams == pytest.approx({(0, 1): 1, (1, 2): 0.75, (1, 3): 0.25})


def test_windows_hold_equal_speech_whatever_the_pauses():
    said = (
        ctm("a b " * 15, step=0.1)
        + ctm("SIL", start=3, step=60)
        + ctm("c " * 20, start=63, step=0.1)
    )
    windows = speech_of(read_one(said)).cut()
    assert windows.size == pytest.approx([1, 1])
    assert_allclose(windows.edges_s, [0, 2.5, 65], atol=0.11)


def test_utterances_adds_the_nearest_by_cosine():
    outputs, nearest, similarity = expand(
        QUERY, BANK, "utterances", FeedbackSettings(n_utterances=2)
    )
    assert nearest.tolist() == [[0, 1]]
    assert_allclose(similarity[0, 0], 1 / np.hypot(1, 0.1))
    assert_allclose(outputs, (QUERY + np.array([1.5, 0.5])) / 2)


def test_the_nearest_in_a_large_bank_are_those_of_a_full_sort():
    rng = np.random.default_rng(0)
    vectors, queries = rng.normal(size=(3000, 8)), rng.normal(size=(100, 8))
    rows, cosines = VectorIndex(vectors).nearest(queries, 7)
    every = normalize(queries) @ normalize(vectors).T
    assert (rows == np.argsort(-every)[:, :7]).all()
    assert_allclose(cosines, -np.sort(-every)[:, :7])


def test_references_that_are_not_allowed_are_never_used():
    allowed = np.array([False, True, True, False])
    assert expand(QUERY, BANK, "utterances", FeedbackSettings(), allowed).nearest.tolist() == [
        [1, 2]
    ]


def test_reweighting_outputs_equals_rocchio_on_the_counts_then_the_svms():
    rng = np.random.default_rng(0)
    counts, svms = rng.random((51, 30)), Linear(rng.normal(size=(30, 6)), rng.normal(size=6))

    def outputs(rows):
        return svms(
            Rows(np.arange(len(rows) + 1) * 30, np.tile(np.arange(30), len(rows)), rows.ravel())
        )

    query, bank = outputs(counts[:1]), VectorIndex(outputs(counts[1:]))
    ranked = counts[1:][np.argsort(-normalize(bank.vectors) @ query[0])]
    rocchio = counts[:1] + 0.75 * ranked[:20].mean(axis=0) - 0.25 * ranked[-20:].mean(axis=0)
    assert_allclose(
        expand(query, bank, "reweight", FeedbackSettings()).outputs, outputs(rocchio / 1.5)
    )


def test_clusters_do_not_depend_on_the_order_of_the_references():
    points = np.random.default_rng(0).normal(size=(48, 3))
    forward, backward = cluster(points), cluster(points[::-1])
    assert (len(forward.sizes), forward.sizes.sum()) == (4, 48)
    assert_allclose(forward.centroids, backward.centroids)


def test_stacked_mixtures_agree_with_scikit_learn():
    points = np.random.default_rng(0).normal(size=(200, 3))
    mixtures = [
        GaussianMixture(k, covariance_type="diag", random_state=0).fit(points) for k in (1, 4)
    ]
    wanted = np.column_stack([mixture.score_samples(points) for mixture in mixtures])
    assert_allclose(_stack(mixtures).log_likelihood(points), wanted, atol=1e-4)


def test_a_speaker_is_in_one_fold_unless_they_are_the_only_one():
    language, speaker = np.repeat([0, 1], 12), np.r_[np.arange(12) // 2, [9] * 12]
    fold = speaker_folds(language, speaker, np.arange(24), 3)
    assert (fold[:12:2] == fold[1:12:2]).all()
    assert np.bincount(fold[:12]).tolist() == np.bincount(fold[12:]).tolist() == [4, 4, 4]


def test_a_windows_vector_is_the_mean_over_its_speech():
    values, times = np.array([[1.0], [5.0]]), np.array([[0.0, 4], [2, 6], [2, 2]])
    means = Embeddings(values, *times, values[:, :0]).means(values, np.array([0, 1, 5, 6.0]))
    assert_allclose(means[:, 0], [1, 3, 5])


def test_removing_a_reference_undoes_adding_it(toy_model):
    model = folder.load(toy_model).language.model
    one, other = (
        Analysis(model, model.prepare({"one": read_one(speak("xa", 90, k))}, {})) for k in (1, 2)
    )
    only, both = Adaptation(model), Adaptation(model)
    only.update(one, "xa", "s", 1, counts=True)
    for analysis, sign in [(other, 1), (one, 1), (other, -1)]:
        both.update(analysis, "xa", "s", sign, counts=True)
    outputs = [
        other.outputs("discriminant", own.scorers()) for own in (only, both, Adaptation(model))
    ]
    assert_allclose(outputs[0], outputs[1], atol=1e-4)
    assert np.abs(outputs[0] - outputs[2]).max() > 0.01


@pytest.mark.parametrize("n_windows", [1, 45, 600])
def test_the_clusters_are_those_of_scikit_learn(n_windows):
    outputs = np.random.default_rng(0).standard_normal((n_windows, 15), np.float32) + 3
    ours, ordered = cluster(outputs), outputs[outputs[:, 0].argsort()]
    theirs = KMeans(len(ours.sizes), n_init=1, max_iter=20, random_state=0).fit(ordered)
    assert_allclose(ours.centroids, theirs.cluster_centers_, atol=1e-4)
    assert ours.sizes.tolist() == np.bincount(theirs.labels_).tolist()


def test_a_signature_has_the_signs_of_the_cosine_transform():
    sketches = np.random.default_rng(0).standard_normal((5, BITS))
    assert (signatures(sketches) == np.packbits(dct(sketches) > 0, axis=-1)).all()


def test_a_path_is_freed_without_the_cycle_collector():
    track = speech_of(make_lattice([(0, 1, "a", 1)])).tracks["r"]
    assert track.best is track
    held = weakref.ref(track)
    del track
    assert held() is None
