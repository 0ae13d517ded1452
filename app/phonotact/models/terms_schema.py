"""The stored names of the fields of the parts for terms. They never change, as classes' may."""

from phonotact.decoded.alphabet import Alphabet
from phonotact.gate.features import Phonotactics
from phonotact.gate.model import Gate
from phonotact.lattice.lexicon import Lexicon, WordTable
from phonotact.models.codec import ARRAY, VALUE, DictOf, Field, ListOf, Record
from phonotact.models.language_schema import LINEAR, NAMES, PHONE_SET, VOCABULARY
from phonotact.network import Network
from phonotact.terms.ctc.head import Block, CtcHead
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.g2p import G2P
from phonotact.terms.matchers.phonetic import PhoneticModel
from phonotact.terms.model import CtcModel, HitScorers, InputModel, TermsModel, TranscriptModel
from phonotact.terms.taught.letter_model import LetterModel
from phonotact.terms.taught.model import Calibration, Speller, TaughtLanguage

_NETWORK = Record(Network, weights=ListOf(ARRAY), biases=ListOf(ARRAY))
_WORD_TABLE = Record(WordTable, words=ARRAY, values=ARRAY)

_DICTIONARY = Record(
    Dictionary,
    lexicon=Record(Lexicon, phone_set=PHONE_SET, words=ARRAY, pronunciations=ARRAY),
    speller=Field(
        "g2p", Record(G2P, alphabet=VALUE, sounds=Field("phones", ARRAY), network=_NETWORK)
    ),
    unigrams=_WORD_TABLE,
)
_GATE = Record(
    Gate,
    word_odds=_WORD_TABLE,
    phonotactics=Record(Phonotactics, vocabularies=DictOf(VOCABULARY), scorers=DictOf(LINEAR)),
    local=_NETWORK,
    calibration=_NETWORK,
    published=_NETWORK,
    window_s=VALUE,
)
_SCORERS = Record(
    HitScorers,
    acoustic_weight=VALUE,
    words=_NETWORK,
    phrases=_NETWORK,
    sound_model=Field("phonetic_model", Record(PhoneticModel, network=_NETWORK, reach=ARRAY)),
    sounds=Field("phonetic", _NETWORK),
    unknown_words=_NETWORK,
    unknown_above=VALUE,
)
_INPUT_MODEL = Record(
    InputModel, gate=_GATE, scorers=_SCORERS, gate_mode=VALUE, gate_threshold=VALUE
)

TERMS_MODEL = Record(
    TermsModel,
    language=VALUE,
    recognizers=NAMES,
    dictionary=_DICTIONARY,
    variants=Field("by_input", DictOf(_INPUT_MODEL)),
)

_HEAD_BLOCK = Record(
    Block,
    taps=ARRAY,
    hidden_weight=ARRAY,
    hidden_bias=ARRAY,
    output_weight=ARRAY,
    output_bias=ARRAY,
)
_HEAD = Record(
    CtcHead,
    input_weight=ARRAY,
    input_bias=ARRAY,
    blocks=ListOf(_HEAD_BLOCK),
    output_weight=ARRAY,
    output_bias=ARRAY,
)
CTC_MODEL = Record(
    CtcModel,
    head=_HEAD,
    words=_NETWORK,
    phrases=_NETWORK,
    phonetic=_NETWORK,
    alone=_NETWORK,
    words_by_recognizer=Field("words_by_recognizer", DictOf(_NETWORK), is_optional=True),
)
TRANSCRIPT_MODEL = Record(
    TranscriptModel, sound_alikes=_NETWORK, witness_growth=VALUE, max_witnesses=VALUE
)

TAUGHT_LANGUAGE = Record(
    TaughtLanguage,
    language=VALUE,
    speller=Record(
        Speller,
        alphabet=Record(Alphabet, language=VALUE, letters=VALUE),
        head=_HEAD,
        letter_model=Record(
            LetterModel, key=ARRAY, cost=ARRAY, shorter=ARRAY, backoff_cost=ARRAY, unit_shares=ARRAY
        ),
        scorer=_NETWORK,
        odd_words=VALUE,
        words=VALUE,
    ),
    calibration=Record(Calibration, recognizer=VALUE, network=_NETWORK),
)
