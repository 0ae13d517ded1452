"""Small classes of words that matching treats apart: fillers, negations, and the names of signs."""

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
