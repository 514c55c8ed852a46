"""A few records for the adapters' tests."""

QUESTION = "which database did we pick?"
DECISION = {
    "id": "decision",
    "text": "We picked Postgres as the database",
    "time": "2026-03-09T10:00:00+00:00",
    "actor": "Bo",
    "thread": "standup",
    "title": "Storage",
    "kind": "fact",
    "key": "database",
    "source": "notes.md#L3",
    "metadata": {"score": "mine", "coverage": "mine too", "metadata": ["nested"]},
}
RECORDS = [
    DECISION,
    {"id": "backup", "text": "The database is backed up every night", "actor": "Ana"},
    {"id": "slow", "text": "The database was slow under load", "actor": "Ana"},
    {"id": "lunch", "text": "Lunch is served at noon", "actor": "Cy"},
]


def expected_metadata(response):
    """Of DECISION, as the best hit of `response`."""
    best = response.hits[0]
    return {name: value for name, value in DECISION.items() if name != "text"} | {
        "score": best.score,
        "why": list(best.why),
        "passage": DECISION["text"],
        "relaxed": False,
        "superseded": False,
        "coverage": "direct",
        "confidence": response.confidence,
        "truncated": False,
        "degraded": None,
    }
