"""Numbers that are read out, names that are spelled, addresses, and other standards of writing."""

import pytest

from tests.api.test_matching import WORD_S, both_ways, transcript, yeses
from tests.builders import slf

CARD = "4532015112830366"

# language, what was written, the term, and the number of the word at which it is a yes
SAME = [
    ("en", "card 4 5 3 2 0 1 5 1 1 2 8 3 0 3 6 6", CARD, 1),
    ("en", "card 4532 _3 0151 _1.5 uh 1283-0366", CARD, 1),
    ("en", "card 45 three two oh 1, fifty-one, twelve 830 three double six", CARD, 1),
    ("en", f"card {CARD}", "4532 0151 1283 0366", 1),
    ("en", "so my card is 45 32 _2 0 1 5 1", "my card is 45320151", 1),
    ("en", "call two zero two _0.7 5 _1.1 5 5 zero one four seven", "202-555-0147", 1),
    ("en", "call two oh two triple five 01 47", "2025550147", 1),
    ("en", "call 202.555.0147", "2025550147", 1),
    ("en", "call 20 25 55 01 47", "202.555.0147", 1),
    ("en", "call +1 (202) 555-0147", "12025550147", 1),
    ("en", "call 1 202 5550147", "+1 202 555 0147", 1),
    ("en", "call one eight hundred 555 0147", "18005550147", 1),
    ("en", "code 45 32", "four five three two", 1),
    ("en", "code 5 5 5 0", "triple five oh", 1),
    ("en", "agent double oh seven", "007", 1),
    ("en", "ticket A B _1.5 1 2", "AB12", 1),
    ("fr", "au zéro six douze trente-quatre cinquante-six soixante-dix-huit", "0612345678", 1),
    ("es", "al seiscientos doce 34 cinco seis", "6123456", 1),
    ("de", "Nummer null drei null zwo vier", "03024", 1),
    ("hi", "नंबर nine eight सात 6", "9876", 1),
    ("zh", "打 幺三八 零零", "13800", 1),
    ("ko", "번호 공일공 일이삼사", "010-1234", 1),
    ("sr", "broj dva nula četiri", "204", 1),
    ("en", "it is S _1.5 M Y _2 T H I think", "smyth", 2),
    ("en", "it is S-M-Y-T-H.", "Smyth", 2),
    ("en", "for John W I double L I A M S", "john williams", 1),
    ("en", "so J O H N S M I T H", "smith", 5),
    ("en", "name Smyth", "name S-M-Y-T-H", 0),
    ("en", "to help@example.com today", "help at example dot com", 1),
    ("en", "to help at example.com today", "help at example dot com", 1),
    ("en", "visit example dot org", "example.org", 1),
    ("en", "to J-D-O-E-at-A C M E dot _1.5 C O M", "jdoe@acme.com", 1),
    ("en", "to jdoe@acme.com", "j d o e at a c m e dot c o m", 1),
    ("en", "to ann underscore lee at acme dot co dot uk", "ann_lee@acme.co.uk", 1),
    ("es", "a ana arroba ejemplo punto es", "ana@ejemplo.es", 1),
    ("es", "a ana@ejemplo.es", "ana arroba ejemplo punto es", 1),
    ("en", "I canceled it", "cancelled", 1),
    ("en", "my favourite centre", "favorite center", 1),
    ("en", "an unauthorised licence", "unauthorized license", 1),
    ("en", "well okay then", "OK", 1),
    ("en", "well O.K. then", "okay", 1),
    ("sr", "otkažem ugovor", "уговор", 1),
    ("sr", "мој рачун", "račun", 1),
    ("sr", "мој рачун", "racun", 1),
    ("sr", "са рачуна", "račun*", 1),
    (None, "моја жеља", "želja", 1),
]

DIFFERENT = [
    ("en", "4 5 3 2 0 1 5 1 1 2 8 3 0 3 6 7", CARD),
    ("en", "4 5 3 2 0 1 5 1 1 2 8 3 0 3 6", CARD),
    ("en", "4 5 3 2 0 1 5 1 9 1 2 8 3 0 3 6 6", "4 5 3 2 0 1 5 1 1 2 8 3 0 3 6 6"),
    ("en", "45 _6 32", "4532"),
    ("en", "four twenty five", "4205"),
    ("en", "one hundred five", "1005"),
    ("en", "four five twenty five", "4520"),
    ("fr", "six soixante-dix", "66010"),
    ("en", "10 5", "105"),
    ("en", "version 1", "1'2"),
    ("en", "2 5", "25"),
    ("en", "on A T", "at"),
    ("en", "look me up", "look at me"),
    ("es", "el es alto", "el punto es"),
    ("en", "for you", "four"),
    ("en", "a prize", "prise"),
    ("en", "it was filed", "filled"),
    ("ru", "нет", "net"),
    ("en", "it is S M A R T", "art"),
    ("en", "it is S M A R T", "mart"),
    ("en", "it is J O H N S O N", "john"),
]


@pytest.mark.parametrize(("language", "written", "term", "at"), SAME)
def test_another_way_to_say_it_is_a_yes(starter, language, written, term, at):
    hits = both_ways(starter, transcript(written, language), [term], match="words")
    assert yeses(hits) == [pytest.approx(at * WORD_S)]


@pytest.mark.parametrize(("language", "written", "term"), DIFFERENT)
def test_another_number_or_word_is_no_yes(starter, language, written, term):
    assert not yeses(both_ways(starter, transcript(written, language), [term], match="words"))


@pytest.mark.parametrize("term", ["4532", "45 32", "four five three two"])
def test_doubtful_digits_bear_one_another_out_and_the_hit_has_them_all(starter, term):
    (hit,) = both_ways(starter, transcript("four 5 3 two", "en", 0.5), [term], match="words")
    assert (hit["start"], hit["end"], hit["decision"]) == (0, 1.6, True)
    assert hit["posterior"] == pytest.approx(0.5**4)


@pytest.mark.parametrize(
    ("said", "rival", "term", "is_capped"),
    [("credit cart", "card", "credit card", False), ("4 5 3 7", "2", "4532", True)],
)
def test_a_number_counts_as_a_long_phrase_and_two_long_words_do_not(
    starter, said, rival, term, is_capped
):
    def score(rivals_odds):
        arcs = [(k, k + 1, word, 1) for k, word in enumerate(said.split())]
        arcs.append((len(arcs) - 1, len(arcs), rival, rivals_odds))
        words = slf([k * WORD_S for k in range(len(arcs))], arcs)
        return both_ways(starter, words, [term], match="words")[0]["score"]

    # The last word that was written is sure at a posterior of 0.81, and not at 0.79.
    assert (score(0.19 / 0.81) < 0.6 * score(0.21 / 0.79)) == is_capped
