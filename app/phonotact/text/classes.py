"""Small classes of words that matching treats apart: fillers, negations, function words, signs."""

from functools import cache

from phonotact.text.folding import fold

_FILLERS = """
uh um uhm umm uhh er erm ah eh hm hmm mm mmm mhm hesitation euh heu äh ähm öh öhm ehm eeh em
э ээ эм эээ 嗯 呃 어 음
"""
_NOT_FILLERS = {"de": "um er", "pt": "um em", "ca": "em", "vi": "em"}
_NOT_FILLERS |= dict.fromkeys(["nl", "da", "no", "sv", "tr", "is"], "er um")

_NEGATIONS = """
no not never none nor neither nobody nothing cannot without non ne pas jamais aucun aucune sans rien
nicht nie niemals kein keine keinen keinem keiner ohne nunca ningun ninguna ninguno sin ni nao sem
mai senza niet geen nooit zonder inte ikke ej aldrig ei degil yok не нет ни никогда без ні
لا لم لن ليس לא אין नहीं न मत 不 没 未 无 别 안 못
"""
NEGATIONS = frozenset(map(fold, _NEGATIONS.split()))

_FUNCTION_WORDS = """
a an the this that these those it its his and so then well oh just like of to for at as by with in
is are was were be been am do does has have had okay ok please
el la los las un una y de del al que le les l' d' du des et il lo e di o os um uma
der die das den dem ein eine einen und het een en и а же
"""
_FUNCTION_KEYS = frozenset(map(fold, [*_FUNCTION_WORDS.split(), "you know", "i mean"]))

SIGN_NAMES = {
    "%": "percent, per cent, prozent, pour cent, por ciento, per cento, por cento, procent, "
    "процент, процента, процентов",
    "$": "dollars, dollar, dólares, dólar, dollari, dollaro, доллар, доллара, долларов",
    "€": "euros, euro, евро",
    "£": "pounds, pound, pfund, livres, libras, sterline",
    "&": "and, und, et",
}


@cache
def fillers(language: str | None) -> frozenset[str]:
    """Filled pauses. One language's may be a word in another, as `um` is in German."""
    return frozenset(_FILLERS.split()) - set(_NOT_FILLERS.get(language or "", "").split())


def is_negation(word: str) -> bool:
    return fold(word) in NEGATIONS or word.endswith("n't") or word.startswith("n'")


def is_function_word(word: str) -> bool:
    """Whether a phrase says the same without it. `off`, `from`, `we` and the like are not such."""
    return fold(word) in _FUNCTION_KEYS
