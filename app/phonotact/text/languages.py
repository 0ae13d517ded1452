"""The many ways in which files name a language, as the codes that Whisper uses."""

from functools import cache, lru_cache

# OpenAI's API, whisper.cpp's server and Hugging Face write Whisper's English names.
_NAMED = """
af:afrikaans am:amharic ar:arabic as:assamese az:azerbaijani ba:bashkir be:belarusian bg:bulgarian
bn:bengali bo:tibetan br:breton bs:bosnian ca:catalan cs:czech cy:welsh da:danish de:german el:greek
en:english es:spanish et:estonian eu:basque fa:persian fi:finnish fo:faroese fr:french gl:galician
gu:gujarati ha:hausa haw:hawaiian he:hebrew hi:hindi hr:croatian ht:haitian hu:hungarian hy:armenian
id:indonesian is:icelandic it:italian ja:japanese jw:javanese ka:georgian kk:kazakh km:khmer
kn:kannada ko:korean la:latin lb:luxembourgish ln:lingala lo:lao lt:lithuanian lv:latvian
mg:malagasy mi:maori mk:macedonian ml:malayalam mn:mongolian mr:marathi ms:malay mt:maltese
my:myanmar ne:nepali nl:dutch nn:nynorsk no:norwegian oc:occitan pa:punjabi pl:polish ps:pashto
pt:portuguese ro:romanian ru:russian sa:sanskrit sd:sindhi si:sinhala sk:slovak sl:slovenian
sn:shona so:somali sq:albanian sr:serbian su:sundanese sv:swedish sw:swahili ta:tamil te:telugu
tg:tajik th:thai tk:turkmen tl:tagalog tr:turkish tt:tatar uk:ukrainian ur:urdu uz:uzbek
vi:vietnamese yi:yiddish yo:yoruba yue:cantonese zh:chinese zh:mandarin
"""
_CODE_OF = {name: code for code, name in (pair.split(":") for pair in _NAMED.split())}
NAMED_CODES = tuple(dict.fromkeys(_CODE_OF.values()))
"""Whisper's languages."""
SYNONYMS = {
    # Codes that ISO 639 has withdrawn. Javanese goes the other way, as acoustic models have `jw`.
    "iw": "he",
    "in": "id",
    "ji": "yi",
    "mo": "ro",
    "jv": "jw",
    # The usual member of a macrolanguage, or a standard form.
    "cmn": "zh",
    "nb": "no",
    "fil": "tl",
}


def language_name(code: str) -> str:
    """Whisper's English name for it; or the code, if Whisper lacks it."""
    return next((name for name, its_code in _CODE_OF.items() if its_code == code), code)


def code_of_name(name: str) -> str | None:
    """`bn` for `Bengali` or `Bangla`. None for all but a language's whole English name.

    Up to three letters are a code, though some languages have so short a name.
    """
    folded = name.casefold()
    return None if len(folded) <= 3 else _CODE_OF.get(folded) or _registered_codes().get(folded)


@cache
def _registered_codes() -> dict[str, str]:
    """By each name in IANA's registry of language subtags."""
    from langcodes.registry_parser import parse_registry  # noqa: PLC0415 - as below

    return {
        name.casefold(): SYNONYMS.get(entry["Subtag"], entry["Subtag"])
        for entry in parse_registry()  # type: ignore[no-untyped-call]
        if entry["Type"] == "language" and "Deprecated" not in entry
        for name in entry["Description"]
    }


@lru_cache(maxsize=256)
def language_code(stated: str | None) -> str | None:
    """`fr` for `fr-CA`, `fra` or `French`. None for `auto`, and for what names no language."""
    words = (stated or "")[:40].lower().replace("_", " ").replace("-", " ").split()
    if not words or words[0] in _CODE_OF.values():
        return words[0] if words else None
    if words[0] in _CODE_OF:
        return _CODE_OF[words[0]]
    if not (words[0].isascii() and words[0].isalpha() and 2 <= len(words[0]) <= 3):
        return None
    import langcodes  # noqa: PLC0415 - its tables are needed only for a rare code

    if not langcodes.tag_is_valid(words[0]):
        return None
    code = langcodes.Language.get(words[0]).prefer_macrolanguage().language
    return None if code in (None, "mul", "zxx") else SYNONYMS.get(code or "", code)
