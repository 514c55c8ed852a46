"""Searches a small, made-up team log that ships in the package."""

from pathlib import Path

from retrieval.cli.options import EmbedderOption, JsonOption, embedder_from, show, show_json
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.files.jsonlines import read_json_lines
from retrieval.memory import Memory

LOG = Path(__file__).with_name("team_log.jsonl")
NOW = "2026-03-10T09:00Z"  # a Tuesday, the morning after the log ends
TOUR = (
    ("A dated question", "What did we decide yesterday?", 2),
    ("A comparison", "Compare Postgres and DynamoDB", 3),
    ("A hop", "Where does the owner of billing live?", 2),
    ("A relaxation", "What did we say about the outage on Thursday?", 2),
    ("I don't know", "Who is our insurance broker?", 1),
)


def demo(embedder: EmbedderOption = DEFAULT_MODEL, as_json: JsonOption = False) -> None:
    """Ask five questions of a small team log, and show how each is answered.

    Example: recallplan demo --embedder none
    """
    with Memory(":memory:", embedder=embedder_from(embedder)) as memory:
        count = len(memory.add_many(record for _, record in read_json_lines(LOG)))
        answers = [(title, asked, memory.search(asked, k=k, now=NOW)) for title, asked, k in TOUR]
    if as_json:
        show_json([{"question": asked, **response.to_dict()} for _, asked, response in answers])
        return
    show(f"A made-up team log of {count} records, searched on Tuesday 10 March 2026.")
    for title, asked, response in answers:
        show(f"\n== {title}: {asked}\n{response.explain()}")
