import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.text.analysis import ANALYSER_VERSION, Trait, analyse
from planner.text.names import names, title_candidates, title_key
from planner.text.passages import PASSAGE_BYTES, passage_spans
from planner.text.tokenizer import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café ZÜRICH", "cafe zurich"),
        ("Cafe\u0301", "café"),
        ("Straße Łódź", "strasse lodz"),
        ("ＦＵＬＬ width", "full width"),
        ("she bought running shoes", "buy run shoe"),
        ("Ana’s", "Ana"),
        ("ERR-4012", "err_4012"),
    ],
)
def test_spellings_that_a_reader_takes_for_one(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ERR-4012", ["err", "4012", "err4012"]),
        ("v1.2.3", ["v1", "2", "3", "v1.2.3"]),
        ("C++ or C#", ["c++", "c#"]),
        ("self-care", ["self", "care"]),
        ("don't be that", []),
        ("done ✅ 👍🏽 🇫🇷 →", ["✅", "👍", "🇫🇷"]),
        ("周末", ["周", "末", "周末"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("pinned to v3.10.2", "3.10.2"),
        ("pinned to left-pad@1.3.0-beta", "1.3.0"),
        ("see src/billing/tax_rules.py:88", "tax_rules.py"),
        ("see src/billing/tax_rules.py:88", "billing/tax_rules.py"),
        ("see src/billing/tax_rules.py:88", "taxRules"),
        ("on fix/OPS-77-retry", "OPS-77"),
        ("ops77 is open", "OPS-77"),
        ("readHTTPHeaders is slow", "read http headers"),
        ("readHTTPHeaders is slow", "read_http_headers"),
        ("the Wi-Fi is down", "wifi"),
        ("paid €1,250,000.00", "1250000"),
        ("paid 8\u202f400 francs", "8400"),
        ("paid 8.4k", "8400"),
        ("reverts 0a1b2c3d4e5f60718293a4b5c6d7e8f901234567", "0a1b2c3"),
        ("## 3.1.0\nFaster export", "release"),
    ],
)
def test_a_record_is_indexed_under_its_other_spellings(text, spelling):
    assert set(terms(spelling)) - set(terms(text))
    assert set(terms(spelling)) <= set(analyse(text).terms)


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("pinned to 3.10.2", "10.2"),
        ("see cookies.test.ts", "cookiets"),
        ("rooms 1,2,300", "2300"),
        ("10.0.0.1 is down", "releas"),
        ("12.03.2026 was wet", "releas"),
    ],
)
def test_a_look_alike_is_no_other_spelling(text, term):
    assert term not in analyse(text).terms


def test_the_analysis_that_stores_keep_is_tied_to_its_version():
    analysis = analyse("We bought 2 kettles in Köln yesterday. Did PN-77 arrive?", "Trip (2026)")

    assert (ANALYSER_VERSION, " ".join(analysis.terms), analysis.title_key) == (
        2,
        "trip 2026 buy 2 kettl koln yesterday pn 77 pn77 arriv #77",
        "trip",
    )
    assert Trait(analysis.traits) == ~Trait.TELLS_CHANGE


@given(st.text())
def test_terms_survive_being_stored_with_spaces_between(text):
    assert " ".join(terms(text)).split() == terms(text)


@given(
    st.lists(st.tuples(st.sampled_from(["word ", "End. ", "\n\n", "字", "x"]), st.integers(1, 600)))
)
def test_passages_cover_the_text_and_fit_the_window(runs):
    text = "".join(piece * times for piece, times in runs[:8])

    parts = [text[start:end] for start, end in passage_spans(text)]

    assert "".join(parts) == text
    assert max(len(part.encode()) for part in parts) <= PASSAGE_BYTES


def test_names_are_capitalised_runs_and_identifiers():
    text = "The Bank of England hired Ana Silva's team on Monday, over ERR-4012."

    assert names(text) == ["Bank of England", "Ana Silva's", "ERR-4012"]


def test_a_title_is_found_without_its_qualifier():
    assert title_key("Blade Runner (film)") in title_candidates("in Blade Runner", capitalised=True)
