"""The forms of question that need passes of their own, on every path that answers passes."""

from tests.conformance.matrix import on_each_ranking_path

pytestmark = on_each_ranking_path

LOG = [
    ("5eed1234abcd", "Uma", "commit", "Rename the exporter"),
    ("note-2", "Uma", "event", "The warranty for the scanner costs 1,200"),
    ("flood", "Raf", "event", "The cellar flooded"),
    ("0ddba11f00d5", "Raf", "commit", "Speed up readInvoiceTotals"),
    ("note-5", None, "event", "Ordered toner"),
]
ANSWERS = {
    "5eed123": "5eed1234abcd",
    "NOTE-5": "note-5",
    "last commit": "0ddba11f00d5",
    "last commit not by Raf": "5eed1234abcd",
    "last message not from Raf": "note-5",
    "what happened right before the cellar flooded": "note-2",
    "1200": "note-2",
    "invoice totals": "0ddba11f00d5",
    "scanner waranty": "note-2",
}


def test_each_form_finds_its_record(memory):
    memory.add_many(
        {"id": id, "actor": actor, "kind": kind, "text": text, "time": f"2026-03-0{day}"}
        for day, (id, actor, kind, text) in enumerate(LOG, 1)
    )

    responses = {question: memory.search(question) for question in ANSWERS}

    assert {question: each.hits[0].id for question, each in responses.items()} == ANSWERS
    assert {each.coverage for each in responses.values()} == {"direct", "partial"}
    assert memory.search("printer ink", queries=["ordered toner"]).hits[0].id == "note-5"
