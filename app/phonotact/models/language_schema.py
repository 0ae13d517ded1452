"""The stored names of the language part's fields. They never change, whatever the classes' do."""

from phonotact.language.audio_weights import AudioWeights, OpenSetWeights, Profiles, TimelineWeights
from phonotact.language.calibration import Calibration
from phonotact.language.corpus import Reference
from phonotact.language.discriminant import Discriminant, Means
from phonotact.language.features import Linear, Vocabulary
from phonotact.language.feedback import FeedbackSettings
from phonotact.language.model import FusionBackend, LanguageIdModel
from phonotact.language.published import Mixtures, Published
from phonotact.language.recognizers import RecognizerSet
from phonotact.lattice.phones import PhoneSet
from phonotact.models.codec import ARRAY, BYTES, VALUE, DictOf, Field, ListOf, Record

NAMES = ListOf(VALUE, tuple)
PHONE_SET = Record(PhoneSet, phones=NAMES)
VOCABULARY = Record(Vocabulary, codes=ARRAY, weight=ARRAY, compress=VALUE, mean=ARRAY)
LINEAR = Record(Linear, weights=ARRAY, bias=ARRAY)

_DISCRIMINANT = Record(
    Discriminant,
    vocabulary=VOCABULARY,
    path_drift=ARRAY,
    centre=ARRAY,
    means=Record(Means, vectors=ARRAY, per_piece=Field("per_window", ARRAY), per_speaker=ARRAY),
    nuisance=ARRAY,
    damping=ARRAY,
    piece_variance=Field("window_variance", VALUE),
    speaker_variance=VALUE,
)
_MIXTURES = Record(Mixtures, weights=ARRAY, bias=ARRAY)
_PUBLISHED = Record(
    Published,
    bigrams=DictOf(VOCABULARY),
    svms=DictOf(LINEAR),
    targets=_MIXTURES,
    competitors=_MIXTURES,
)
_CALIBRATION = Record(Calibration, gain=VALUE, offsets=ARRAY, saturation=VALUE, unknown_below=VALUE)
_BACKEND = Record(FusionBackend, fusion=DictOf(VALUE), calibrations=DictOf(DictOf(_CALIBRATION)))
_FEEDBACK = Record(
    FeedbackSettings,
    n_utterances=VALUE,
    n_clusters=VALUE,
    weight=VALUE,
    n_relevant=VALUE,
    n_irrelevant=VALUE,
    beta=VALUE,
    gamma=VALUE,
)
_AUDIO_WEIGHTS = Record(
    AudioWeights,
    open_set=Record(OpenSetWeights, **dict.fromkeys(OpenSetWeights._fields, VALUE)),
    logit_bias=DictOf(VALUE),
    timeline=Record(TimelineWeights, **dict.fromkeys(TimelineWeights._fields, VALUE)),
)
_PROFILES = Record(Profiles, languages=NAMES, vectors=LINEAR, middle=LINEAR, posteriors=ARRAY)

LANGUAGE_MODEL = Record(
    LanguageIdModel,
    languages=NAMES,
    recognizers=Record(
        RecognizerSet,
        phones=DictOf(PHONE_SET),
        vectors=DictOf(VALUE),
        middle=Field("middle", DictOf(VALUE), is_optional=True),
    ),
    lattice_recognizers=NAMES,
    streams=DictOf(_DISCRIMINANT),
    published=_PUBLISHED,
    profiles=Field("backends", DictOf(_BACKEND)),
    feedback=DictOf(_FEEDBACK),
    pipeline=VALUE,
    expansion=VALUE,
    audio_weights=Field("audio_weights", _AUDIO_WEIGHTS, is_optional=True),
    audio_languages=Field("profiles", _PROFILES, is_optional=True),
)
REFERENCES = ListOf(
    Record(Reference, id=VALUE, language=VALUE, speaker=VALUE, packed=BYTES, is_bundled=VALUE)
)
