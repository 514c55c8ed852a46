"""Hidden records change nothing that a viewer reads, on random data and on every search path.

Two tenants get the same visible records, and one of them gets hidden records too. These share the
visible ones' words, threads, keys, titles and actors, so that they compete on every path. All that
is theirs alone is marked with `SECRET`.
"""

import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from retrieval import NotFoundError
from tests.conformance.matrix import on_each_search_path, on_one_store
from tests.toy_models import OLD

SECRET = "zq"
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
GROUPS = ["ops", "lobby"]
# Each is a writer (None is the tenant's owner), a visibility and an audience.
VISIBLE = [
    (None, None, None),
    ("bo", "public", None),
    ("ana", "private", None),
    ("bo", "group", ["hr", "ops"]),
    (None, "room", ["lobby"]),
]
HIDDEN = [
    ("bo", "private", None),
    ("ops", "private", None),
    (None, "private", None),
    ("bo", "group", ["ana", "sales"]),
    ("ana", "room", ["attic"]),
]
SENTENCES = [
    "I live in {place}",
    "I prefer {thing} and never drink coffee",
    "{name} moved the {thing} to {place}",
    "We decided that {name} owns the {thing}",
    "The {thing} in {place} is broken",
]
QUESTIONS = [
    "where do I live?",
    "what did we decide yesterday?",
    "what did Mira say about the kettle the first time?",
    "how many times was the printer broken?",
    "where is the person who owns the kettle?",
    "what is the latest on the ketle in Porto?",
    "catch me up on the printer",
    "what did Dev say in January 2019?",
]


def made_up(rng, id, mark=""):
    """A record. With a mark, some of its names are its own."""

    def one_of(*common):
        return rng.choice([*common, *[f"{mark.title()}{rng.randrange(3)}x"] * bool(mark)])

    text = rng.choice(SENTENCES).format(
        name=one_of("Mira", "Dev"),
        thing=one_of("kettle", "printer"),
        place=one_of("Porto", "Leeds"),
    )
    return {
        "id": mark + id,
        "text": f"{text} {mark}word" if mark else text,
        "time": NOW - timedelta(minutes=rng.randrange(1, 5000)),
        "actor": one_of("ana", "Mira", "Dev", None),
        "thread": one_of("standup", "kitchen"),
        "title": one_of("Mira", None, None),
        "kind": one_of("event", "fact"),
        "key": one_of("home", None, None),
    }


def fill(memory, seed, *, with_hidden):
    """Returns the ids of the visible records."""
    rng, hiding = random.Random(seed), random.Random(-seed)
    batches, visible, hidden = {}, [], []
    for number in range(16):
        record = made_up(rng, f"v{number}")
        record["replaces"] = rng.sample(visible, 1) if number % 5 == 4 else None
        visible.append(record["id"])
        batches.setdefault(rng.randrange(len(VISIBLE)), []).append(record)
    for number in range(32 * with_hidden):
        hidden.append(record := made_up(hiding, f"h{number}", SECRET))
        batches.setdefault(len(VISIBLE) + hiding.randrange(len(HIDDEN)), []).append(record)
    links = {each["id"]: each.pop("replaces", None) for all in batches.values() for each in all}
    for access, records in batches.items():
        writer, visibility, audience = [*VISIBLE, *HIDDEN][access]
        (memory.as_viewer(writer) if writer else memory).add_many(
            each | {"visibility": visibility, "audience": audience} for each in records
        )
    # Links in both directions between the visible and the hidden, and an earlier hidden version.
    links |= {each["id"]: hiding.sample(visible, 1) for each in hidden[:3]}
    links["v4"] += [each["id"] for each in hidden[3:5]]
    for id, replaced in links.items():
        if replaced:
            memory.update(id, replaces=replaced)
    memory.add(f"{SECRET}word" if with_hidden else "draft", id="shared", visibility="private")
    memory.correct("shared", text="The kettle is new", visibility="public", time=NOW)
    memory.working_set.pin(*(each["id"] for each in hidden[:2]), visible[0])
    memory.consolidate()
    memory.graph.extract()
    return [*visible, "shared"]


def error_of(read, id):
    with pytest.raises(NotFoundError) as raised:
        read(id)
    return str(raised.value).replace(id, "ID")


def plain_reads(ana, ids):
    """Everything that no score decides."""
    ana.working_set.pin(ids[1])
    hidden = f"{SECRET}h0"
    return {
        "records": ana.records(),
        "page": ana.records(after="v1", limit=5),
        "get": [ana.get(id) for id in (*ids[:5], hidden)],
        "counts": [ana.count(), ana.count(where={"thread": "standup"})],
        "key": ana.history("home"),
        "versions": [ana.history(id=id) for id in (*ids[:5], "shared")],
        "profile": ana.profile(),
        "edges": ana.graph.edges(),
        "working set": ana.working_set.records(),
        "errors": [
            error_of(read, hidden)
            for read in (ana.update, ana.working_set.pin, lambda id: ana.history(id=id))
        ],
    }


def ranked_reads(ana):
    responses = [ana.search(question, k=3, now=NOW) for question in QUESTIONS]
    return {
        "responses": responses,
        "plans": [str(ana.plan(question, now=NOW)) for question in QUESTIONS[:3]],
        "context": ana.context(QUESTIONS[0], budget=400, now=NOW).text,
        "related": ana.related("I live in Lisbon now"),
    }


def outline(response):
    hits = [(hit.id, hit.why, hit.superseded, round(hit.score, 4)) for hit in response.hits]
    return hits, response.coverage, response.passes, response.rejected, response.relaxations


@on_each_search_path
def test_hidden_records_never_show_and_take_nothing_away(connect):
    compare_tenants(connect, seed=1)


@on_one_store
@pytest.mark.parametrize("seed", range(2, 7))
def test_the_same_with_other_seeds(connect, seed):
    compare_tenants(connect, seed)


def compare_tenants(connect, seed):
    memory = connect(embedder=OLD, clock=lambda: NOW)
    alone, crowded = memory.for_tenant("alone"), memory.for_tenant("crowded")
    ids = fill(alone, seed, with_hidden=False)
    fill(crowded, seed, with_hidden=True)
    expected, ana = (each.as_viewer("ana", groups=GROUPS) for each in (alone, crowded))
    # Others search first, so that whatever is cached holds hidden records.
    for other in (crowded, crowded.as_viewer("ana", groups=["attic", "sales"])):
        seen = [other.search(each, k=3, now=NOW, asker="ana") for each in QUESTIONS[:3]]
        assert SECRET in repr((seen, other.profile(asker="ana"), other.records())).lower()

    plain, ranked = plain_reads(ana, ids), ranked_reads(ana)

    shown = repr((plain, ranked)) + "".join(each.explain() for each in ranked["responses"])
    assert re.findall(f".{{0,200}}{SECRET}.{{0,50}}", shown.lower()) == []
    assert plain == plain_reads(expected, ids)
    assert {record.id for record in plain["records"]} >= set(ids)
    if all(each.path == "index" for each in ranked["responses"][0].passes):
        wanted = ranked_reads(expected)
        assert list(map(outline, ranked["responses"])) == list(map(outline, wanted["responses"]))
        assert (ranked["context"], ranked["related"]) == (wanted["context"], wanted["related"])
    for question in QUESTIONS[:3]:  # a server's term statistics may change the order, but no more
        found = (each.search(question, k=50, now=NOW).hits for each in (ana, expected))
        assert {hit.id for hit in next(found)} == {hit.id for hit in next(found)}
