"""What was said is found however it was written, in posted and in stored speech alike."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from phonotact.services.search import Search
from phonotact.store import schema
from phonotact.store.database import Database
from phonotact.terms.options import SearchOptions, TermQuery
from tests.builders import example
from tests.conftest import serving

WORD_S = 0.4


def transcript(text, language=None, confidence=0.9):
    """Whisper's JSON. Each word takes 0.4 s, and `_2` is a pause of 2 s."""
    words, at_s = [], 0.0
    for word in text.split():
        if word[0] == "_":
            at_s += float(word[1:])
        else:
            times = {"start": round(at_s, 3), "end": round(at_s := at_s + WORD_S, 3)}
            words.append({"word": f" {word}", **times, "probability": confidence})
    return json.dumps({"language": language, "segments": [{"words": words}]})


def both_ways(client, words, terms, **fields):
    """The hits, having checked that a collection gives those of `/v1/terms`."""
    paging = {"limit": fields.pop("limit", 100)}
    posted = client.post("/v1/terms", json={"words": words, "terms": terms, **fields})
    assert posted.status_code == 200, posted.text
    stored = client.put("/v1/collections/matching/recordings/a", json={"words": words})
    assert stored.is_success, stored.text
    found = client.post(
        "/v1/collections/matching/search", json={"terms": terms, **fields, **paging}
    ).json()

    def table(hits):
        return sorted((h["term"], h["start"], h["end"], h["match"], h["score"]) for h in hits)

    hits = posted.json()["hits"]
    assert table(found["hits"]) == [
        (
            term,
            pytest.approx(a, abs=0.002),
            pytest.approx(b, abs=0.002),
            how,
            pytest.approx(p, 0.01),
        )
        for term, a, b, how, p in table(hits)
    ]
    return hits


def yeses(hits):
    return [hit["start"] for hit in hits if hit["decision"]]


def test_the_shared_cases(starter, shared):
    with (shared / "cases/terms.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    wrong = []
    for case in cases:
        words = (shared / "cases" / case["file"]).read_text(encoding="utf-8")
        hits = both_ways(starter, words, [case["term"]])
        starts = {"listed": [hit["start"] for hit in hits[:1]]}.get(case["want"], yeses(hits))
        there = [s for s in starts if case["want"] == "no" or abs(s - float(case["start"])) <= 0.45]
        if len(there) != (case["want"] != "no"):
            wrong.append((case, hits))
    assert len(cases) > 60 and not wrong


DISCLOSURE = "this call may be recorded for quality and training purposes"

# language, what was written, the term, and the number of the word at which it is a yes
SAME = [
    ("en", "my Wi-Fi is down", "wifi", 1),
    ("en", "use the website", "web site", 2),
    ("en", "a non refundable fare", "nonrefundable", 1),
    ("en", "I can not say", "cannot", 1),
    ("en", "the F.B.I. called", "f b i", 1),
    ("en", "the n a s a budget", "NASA", 1),
    ("en", "my 401(k) plan", "401k", 1),
    ("en", "my four oh one k plan", "401(k)", 1),
    ("en", "my 401k plan", "four oh one k", 1),
    ("en", "since covid nineteen", "COVID-19", 1),
    ("en", "see example.com today", "example", 1),
    ("en", "call AT&T now", "AT and T", 1),
    ("en", "about fifteen hundred people", "1,500", 1),
    ("en", "in 1984 we", "nineteen eighty-four", 1),
    ("en", "only 105 left", "a hundred and five", 1),
    ("en", "up two point five percent", "2.5%", 1),
    ("en", "it is $20 now", "twenty dollars", 2),
    ("en", "it is $20 now", "is 20 now", 1),
    ("en", "on the twenty first", "21st", 2),
    ("en", "dial 555-1234 now", "5551234", 1),
    ("en", "dial five five five one two three four", "555-1234", 1),
    ("de", "genau fünfundzwanzig Euro", "25 Euro", 1),
    ("de", "genau 1.500 Euro", "1500", 1),
    ("de", "genau 2,5 Prozent", "zwei komma fünf", 1),
    ("en", "some 5 million users", "5,000,000", 1),
    ("en", "it made $5 million", "five million dollars", 2),
    ("en", "it is I B M's", "IBM", 2),
    ("fr", "il a 97 ans", "quatre-vingt-dix-sept ans", 2),
    ("es", "son once años", "11", 1),
    (None, "tengo cinco hijos", "5", 1),
    ("ru", "ровно 250 рублей", "двести пятьдесят", 1),
    ("fi", "se maksaa kaksikymmentä euroa", "20", 2),
    ("zh", "一共 25 个", "二十五", 1),
    ("it", "parlo dell'assicurazione", "assicurazione", 1),
    ("fr", "et l' assurance aussi", "l'assurance", 1),
    ("en", "in O'Brien's office", "O'Brien", 1),
    ("tr", "dün Ankara'ya gitti", "ANKARA", 1),
    ("ko", "저는 부산에서는 환불을", "부산", 1),
    ("ko", "고객 센터로 전화", "고객센터", 0),
    ("ar", "ذهبت بالسيارة اليوم", "سياره", 1),
    ("he", "אני גר בירושלים", "ירושלים", 2),
    ("he", "שירות צה״ל", "צהל", 1),
    ("de", "Herr Müller kommt", "Mueller", 1),
    ("de", "die Straße dort", "strasse", 1),
    ("pl", "do Łodzi jadę", "lodzi", 1),
    ("el", "στην Αθήνα", "ΑΘΗΝΑ", 1),
    ("en", "a cafe nearby", "café", 1),
    ("fa", "من می خواهم", "می‌خواهم", 1),
    ("hi", "वह हिन्दी बोलता", "हिंदी", 1),
    ("zh", "请打 银行 电话", "銀行", 1),
    ("en", "my credit uh card", "credit card", 1),
    ("en", "so this call may be um _1.5 recorded for quality and training purposes", DISCLOSURE, 1),
    (
        "en",
        "so this call may be you know recorded for quality and training purposes",
        DISCLOSURE,
        1,
    ),
    ("en", "so this call may be recorded quality and training purposes", DISCLOSURE, 1),
    ("en", "so his call may be recorded for quality and training purposes", DISCLOSURE, 1),
    ("en", "they refunded it", "refund*", 1),
    ("fr", "et l'assurée répond", "assur*", 1),
    ("en", "we cancelled your order", "cancel* your order", 1),
]

DIFFERENT = [
    ("en", "we are now here", "nowhere"),
    ("en", "it is nowhere", "now here"),
    ("en", "he was not able", "notable"),
    ("en", "take the M road", "them"),
    ("en", "take vitamin B each day", "beach"),
    ("en", "go to the beach", "B each"),
    ("en", "we'll see", "well"),
    ("en", "I can't say", "can"),
    ("en", "I can't help you with that today", "I can help you with that today"),
    ("en", "twenty five people", "20"),
    ("en", "one thousand five hundred people", "500"),
    ("en", "only once", "11"),
    (None, "it was only once", "11"),
    ("zh", "我们 一起 去", "1"),
    ("fr", "de ce côté", "côte"),
    (None, "ŋo˨˩ ma˥˩", "ma˩˥"),
    ("ru", "это мой дом", "мои"),
    ("ko", "사과 주세요", "사"),
    ("en", "they refunded it", "refund"),
    ("en", "good health _2 care to join", "healthcare"),
    ("en", "the bank _4 account", "bank account"),
    ("en", "my credit report card", "credit card"),
    ("en", "this call may not be recorded for quality and training purposes", DISCLOSURE),
    ("en", "this call may be useful to quality and training purposes", DISCLOSURE),
    ("en", "your call is now being recorded here", "your call is not being recorded here"),
    ("en", "the fee is thirty dollars for each month", "the fee is twenty dollars for each month"),
    ("en", "I want to renew my account", "I want to cancel my account"),
]


@pytest.mark.parametrize(("language", "written", "term", "at"), SAME)
def test_another_way_to_write_it_is_a_yes(starter, language, written, term, at):
    hits = both_ways(starter, transcript(written, language), [term])
    assert yeses(hits) == [pytest.approx(at * WORD_S)]


@pytest.mark.parametrize(("language", "written", "term"), DIFFERENT)
def test_other_speech_is_no_yes(starter, language, written, term):
    assert not yeses(both_ways(starter, transcript(written, language), [term]))


CLAIM = "your claim for the damage to the house was {} by the bank"


@pytest.mark.parametrize(
    ("written", "typed", "highest_yes"),
    [
        ("denied", "approved", 0.45),
        ("partly approved", "approved", 0.45),
        ("sold", "kept", 0.45),
        ("reported", "recorded", 0.75),
        ("record it", "recorded", 0.75),
        ("cooper netties", "Kubernetes", 0.75),
        ("increased", "decreased", 0),
        ("enabled", "disabled", 0),
        ("not approved", "approved", 0),
        ("approved", "not approved", 0),
        ("approved", "partly approved", 0),
        ("turned on", "turned off", 0.45),
        ("record", "recorded", 1),
    ],
)
def test_a_content_word_that_differs_is_a_yes_only_if_it_was_in_doubt(
    starter, written, typed, highest_yes
):
    for confidence in (0.45, 0.75, 0.85, 1):
        words = transcript(CLAIM.format(written), "en", confidence)
        hits = both_ways(starter, words, [CLAIM.format(typed)])
        assert hits and bool(yeses(hits)) == (confidence <= highest_yes), confidence


@pytest.mark.parametrize("rival", ["approved", "improved"])
@pytest.mark.parametrize(("posterior", "is_yes"), [(0.95, False), (0.6, True)])
def test_no_alternative_stands_for_a_word_that_is_sure(starter, rival, posterior, is_yes):
    said = CLAIM.format("denied").split()
    arcs = [(k, word, posterior if word == "denied" else 1) for k, word in enumerate(said)]
    arcs.append((said.index("denied"), rival, 1 - posterior))
    lines = [f"N={len(said) + 1} L={len(arcs)}"]
    lines += [f"I={k} t={k * WORD_S:.1f}" for k in range(len(said) + 1)]
    lines += [f"J={j} S={k} E={k + 1} W={word} p={p}" for j, (k, word, p) in enumerate(arcs)]
    slf = "\n".join(["VERSION=1.0", *lines])
    hits = both_ways(
        starter,
        {"data": slf, "recognizer": "pocketsphinx"},
        [CLAIM.format("approved")],
        gate="none",
    )
    assert hits and bool(yeses(hits)) == is_yes


def test_a_doubtful_rare_word_of_a_best_path_is_no_yes_in_doubtful_speech(starter):
    words = {"data": example("call.words.ctm").decode(), "recognizer": "pocketsphinx"}
    hits = both_ways(starter, words, ["anaconda", "password"], match="words")
    assert {hit["term"]: hit["decision"] for hit in hits} == {"anaconda": False, "password": True}


def test_the_exact_spelling_ranks_first(starter):
    hits = both_ways(starter, transcript("résumé or resume or resume's"), ["resume"])
    assert [hit["text"] for hit in hits] == ["resume", "résumé", "resume's"]
    assert hits[0]["score"] > hits[1]["score"]


@pytest.mark.parametrize(
    ("language", "written", "term", "forms"),
    [
        ("en", "policies police policy's polite", "policy", ["policies", "policy's"]),
        ("en", "paid pain paying page", "pay", ["paid", "paying"]),
        ("en", "going wend gone", "went", ["going", "gone"]),
        ("de", "war was", "is", []),
        ("de", "Häuser Hausarzt Hauses", "Haus", ["Häuser", "Hauses"]),
        ("ru", "возврата возраст возвратом", "возврат", ["возврата", "возвратом"]),
    ],
)
def test_forms_are_found_on_request(starter, language, written, term, forms):
    for asked in [{"terms": [term], "forms": True}, {"terms": [{"text": term, "forms": True}]}]:
        hits = both_ways(starter, transcript(written, language), **asked)
        assert [hit["text"] for hit in hits if hit["decision"]] == forms


@pytest.mark.parametrize(
    ("term", "text"),
    [("Smyth", "Smith"), ("Jon", "John"), ("Geoffrey", "Jeffrey"), ("Postgres", "post grass")],
)
def test_a_name_that_sounds_alike_is_listed_first(starter, term, text):
    said = "John and Jeffrey told Smith that the post grass server with some math is gone"
    best = both_ways(starter, transcript(said, "en"), [term])[0]
    assert (best["text"], best["match"], best["decision"]) == (text, "sounds", False)


def test_a_name_that_sounds_alike_is_listed_in_every_block_of_a_long_recording(starter):
    said = " ".join(f"ask Smith {k} _28.8" for k in range(150))
    hits = both_ways(starter, transcript(said, "en"), ["Smyth"], min_score=0.1, limit=200)
    assert len(hits) == 150


PROSE = (
    "Thanks for calling Acme's help-desk, um, my name is José and I'll be your agent. The U.S. "
    "plan costs $1,500 or 2.5% more, so e-mail us by the 21st if you can't pay. Très bien, "
    "l'assurance 电话 no. Your 401(k) and twenty five other accounts at AT&T are not affected."
)


@settings(max_examples=40)
@given(st.data())
def test_any_run_of_a_confident_transcript_is_a_yes_at_its_time(starter, data):
    words, at_s = [], 0.0
    for word in PROSE.split():
        start_s = at_s + data.draw(st.sampled_from([0, 0, 0, 0.1, 0.7, 2.0]))
        at_s = start_s + data.draw(st.sampled_from([0.02, 0.3, 0.9]))
        confidence = data.draw(st.sampled_from([0.7, 0.85, 1.0]))
        words.append({"word": f" {word}", "start": start_s, "end": at_s, "probability": confidence})
    firsts = data.draw(st.lists(st.integers(0, len(words) - 1), min_size=5, max_size=5))
    runs = [words[first : first + data.draw(st.integers(1, 20))] for first in firsts]
    terms = ["".join(word["word"] for word in run).strip() for run in runs]
    hits = both_ways(starter, json.dumps({"language": "en", "words": words}), terms, match="words")
    for term, run in zip(terms, runs, strict=True):
        spans = [
            (hit["start"], hit["end"]) for hit in hits if hit["decision"] and hit["term"] == term
        ]
        assert pytest.approx((run[0]["start"], run[-1]["end"]), abs=0.002) in spans, term


def test_a_kwslist_keeps_to_whole_words_and_short_pauses(sqlite_url):
    said = "Acme's credit _0.7 card and credit _0.4 card and credit um card by email up on"
    with serving(database_url=sqlite_url) as client:
        client.put("/v1/collections/c/recordings/a", json={"words": transcript(said, "en")})
        search: Search = client.app.state.services.search
        queries = list(map(TermQuery, ["Acme", "credit card", "e-mail", "upon"]))
        found, _ = search.keyword_results("c", queries, SearchOptions(match="words"), {})
    starts = {term: [hit.start_s for hit in result[0]] for term, result in found.items()}
    assert starts == {"Acme": [], "credit card": [2.3], "e-mail": [5.5], "upon": []}


def test_a_note_names_no_vocabulary_that_the_model_does_not_know(starter):
    terms = ["возврат", "4711", "zzyzx"]
    answer = starter.post("/v1/terms", json={"words": transcript("hello"), "terms": terms}).json()
    expected = [f"No hit for {term!r}: it is not in the recognizer's output." for term in terms]
    assert answer["notes"][-3:] == expected


def test_a_collection_keeps_the_language_and_the_speakers_that_a_file_states(starter):
    said = json.loads(transcript("bonjour merci", "french"))
    for word, speaker in zip(said["segments"][0]["words"], ["agent", "caller"], strict=True):
        word["speaker"] = speaker
    posted = both_ways(starter, {"data": json.dumps(said), "offset": 40}, ["merci"])
    asked = {"terms": ["merci"], "filter": {"language": "fr"}}
    stored = starter.post("/v1/collections/matching/search", json=asked).json()["hits"]
    assert [hit["speaker"] for hit in posted + stored] == ["caller", "caller"]


def test_pages_of_a_term_with_several_spellings_hold_each_hit_once(database_url):
    with serving() as client:
        for k, said in enumerate(["email e-mail", "e mail's", "email's émail", "e-mail email"]):
            words = transcript(said, "en", confidence=0.6 + 0.1 * k)
            client.put(f"/v1/collections/c/recordings/{k}", json={"words": words})
        asked, paged = {"terms": ["email"], "match": "words"}, []
        whole = client.post("/v1/collections/c/search", json=asked).json()["hits"]
        page = {"next_cursor": None}
        while not paged or page["next_cursor"]:
            more = {"limit": 2, "cursor": page["next_cursor"]}
            page = client.post("/v1/collections/c/search", json=asked | more).json()
            paged += page["hits"]
    assert paged == whole and len(whole) == 7


def test_a_word_leaves_the_vocabulary_with_its_last_recording(database_url):
    def stored_words():
        database = Database(database_url)
        with database.read() as connection:
            rows = connection.execute(select(schema.vocabulary)).all()
        database.close()
        return {row.word.decode() for row in rows if row.key}

    with serving() as client:
        for name, said in [("a", "shared l'énigme"), ("b", "shared secret"), ("b", "shared open")]:
            client.put(f"/v1/collections/c/recordings/{name}", json={"words": transcript(said)})
        assert stored_words() == {"shared", "l'énigme", "open"}
        client.delete("/v1/collections/c/recordings/a")
        assert stored_words() == {"shared", "open"}
        client.delete("/v1/collections/c")
        assert not stored_words()
