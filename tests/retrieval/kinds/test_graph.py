"""`memory.graph`, on every store."""

import math
import random
import secrets
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product

import pytest

from executors.drivers.steps import call, run
from retrieval import InputError, Memory
from retrieval.kinds.graph import Edge, EdgeKind, GrammarError, SchemaError
from retrieval.memory import operations_of
from tests.models import MODEL
from tests.retrieval.writing.test_forgetting import in_process

SLOTS = ("subject_id", "object_id", "related_agent_id", "token_id")
RULES = {
    "self_to_positive_valence": set(),
    "self_to_negative_valence": set(),
    "self_to_object": {"subject_id", "token_id"},
    "agent_to_object": {"subject_id", "token_id"},
    "self_to_agent": {"subject_id", "object_id"},
    "agent_to_agent": {"subject_id", "object_id"},
    "object_to_object": {"subject_id", "object_id"},
    "agent_to_positive_valence": {"subject_id"},
    "agent_to_negative_valence": {"subject_id"},
    "agent_pair_to_object": {"subject_id", "related_agent_id", "token_id"},
    "object_to_positive_valence": {"token_id"},
    "object_to_negative_valence": {"token_id"},
}


def pair(one, other):
    return {"edge_kind": "agent_to_agent", "subject_id": one, "object_id": other}


def uses(agent, thing):
    return {"edge_kind": "agent_to_object", "subject_id": agent, "token_id": thing}


def setting(edge, weight):
    return {"op": "set_identity_edge_weight", **edge, "new_weight": weight}


def adjusting(edge, delta):
    return {"op": "adjust_identity_edge_weight", **edge, "delta_weight": delta}


def decaying(share, **pattern):
    return {"op": "decay_identity_edges", **pattern, "decay_lambda": share}


def removing(edge):
    return {"op": "remove_identity_edge", **edge}


def weights(graph, *kind, **slots):
    return [edge.weight for edge in graph.edges(*kind, **slots)]


ANA_BO, BO_CY, ANA_ATLAS = pair("Ana", "Bo"), pair("Bo", "Cy"), uses("Ana", "Atlas")


@pytest.fixture
def graph(text_only):
    return text_only.graph


@pytest.fixture
def local():
    """For what no store has a part in."""
    with Memory(":memory:", embedder=None) as memory:
        yield memory


def test_each_kind_takes_exactly_its_slots(graph):
    subsets = [set(each) for size in range(5) for each in combinations(SLOTS, size)]
    assert set(RULES) == set(EdgeKind)

    for (kind, needed), slots in product(RULES.items(), subsets):
        names = {slot: f"the {slot}" for slot in slots}
        edge = {"edge_kind": kind, **names}
        if slots == needed:
            graph.apply([setting(edge, 1), adjusting(edge, 1)])
            assert graph.edges(kind) == [Edge(kind, 2, **names)]
            graph.apply([removing(edge)])
        else:
            for edit in (setting(edge, 1), adjusting(edge, 1), removing(edge)):
                with pytest.raises(SchemaError, match=kind):
                    graph.apply([edit])

    assert (graph.edges(), graph.tick()) == ([], 2 * len(RULES))


@pytest.mark.parametrize(
    "kind", ["Object To Object", " object-to-object ", "ObjectToObject", "OBJECT__TO_OBJECT"]
)
def test_names_may_be_spelt_freely(local, kind):
    edit = setting(pair("Tea", "Cup"), 1) | {"edge_kind": kind, "op": "Set Identity Edge Weight"}

    local.graph.apply([edit | {"token_id": None}])

    assert [edge.edge_kind for edge in local.graph.edges(kind)] == ["object_to_object"]


def test_an_edit_sees_the_earlier_edits_of_its_patch(graph, connect):
    graph.apply([setting(ANA_BO, 8), setting(BO_CY, 8)])

    tick = graph.apply(
        [
            adjusting(ANA_BO, -10),
            setting(ANA_ATLAS, 6),
            removing(BO_CY),
            decaying(0.5),
            adjusting(BO_CY, 1),
            setting(pair("Cy", "Di"), 1),
            removing(pair("Cy", "Di")),
            removing(pair("No", "One")),
        ]
    )

    assert tick == 2
    assert weights(graph) == weights(connect(embedder=None).graph) == [-1, 1, 3]


def test_decay_and_reading_take_part_of_an_edge(graph):
    graph.apply(setting(edge, 8) for edge in (ANA_BO, BO_CY, ANA_ATLAS))

    graph.apply([decaying(0.5, subject_id="Ana"), decaying(0.25, edge_kind="agent_to_agent")])
    assert weights(graph) == [3, 6, 4]
    graph.apply([decaying(1, **BO_CY), decaying(1, token_id="Bo")])

    assert weights(graph, "agent_to_agent") == [3, 0]
    assert weights(graph, subject_id="Ana") == [3, 4]
    assert weights(graph, "agent_to_agent", object_id="Bo") == [3]
    with pytest.raises(SchemaError, match="token_id"):
        graph.edges("agent_to_agent", token_id="Atlas")


BAD_EDITS = [
    (setting(ANA_BO | {"edge_kind": "agent_to_ghost"}, 1), GrammarError, "agent_to_ghost"),
    (setting(ANA_BO | {"edge_kind": 3}, 1), GrammarError, "edge_kind"),
    (setting(ANA_BO, 1) | {"op": "set"}, GrammarError, "unknown op"),
    (decaying(1, subject="Ana"), GrammarError, "subject"),
    (decaying(1, edge_kind=""), GrammarError, "edge_kind"),
    (ANA_BO, SchemaError, "op is missing"),
    (setting({"subject_id": "Ana"}, 1), SchemaError, "edge_kind is missing"),
    (setting(ANA_BO, None), SchemaError, "needs new_weight"),
    (removing(ANA_BO) | {"delta_weight": 1}, SchemaError, "takes no delta_weight"),
    (decaying(1, **ANA_BO, token_id="Atlas"), SchemaError, "token_id"),
    *((setting(ANA_BO, x), InputError, "finite") for x in (math.nan, math.inf, 10**400, "1", True)),
    *((decaying(x), InputError, "decay_lambda") for x in (-0.1, 1.1, math.nan)),
    *((setting(pair(x, "Bo"), 1), InputError, "subject_id") for x in (" ", 7, "a\nb", "a" * 151)),
    (adjusting(BO_CY, sys.float_info.max), InputError, "overflow"),
    ("remove_identity_edge", InputError, "mapping"),
]


def test_a_patch_with_one_bad_edit_changes_nothing(graph, connect):
    graph.apply([setting(ANA_BO, 1)])

    for edit, error, cause in BAD_EDITS:
        with pytest.raises(error, match=rf"patch\[2\]: .*{cause}"):
            graph.apply([removing(ANA_BO), setting(BO_CY, sys.float_info.max), edit])
    with pytest.raises(InputError, match="a list of edits"):
        graph.apply(removing(ANA_BO))

    for each in (graph, connect(embedder=None).graph):
        assert (weights(each), each.tick()) == ([1], 1)


def test_concurrent_adjustments_all_count(connect):
    clients = [connect(embedder=None) for _ in range(3)]

    def adjust(number):
        return clients[number % 3].graph.apply([adjusting(ANA_BO, 1), adjusting(BO_CY, -2)])

    with ThreadPoolExecutor(6) as threads:
        ticks = list(threads.map(adjust, range(48)))

    assert sorted(ticks) == list(range(1, 49))
    assert [weights(each.graph) for each in clients] == [[48, -96]] * 3


def test_a_decay_reaches_an_edge_that_another_client_adds_meanwhile(connect, monkeypatch):
    ours, theirs = connect(embedder=None), connect(embedder=None)
    ours.graph.apply([setting(ANA_BO, 8)])
    store = operations_of(ours).backend.store

    def overtaken(*arguments):
        monkeypatch.undo()
        yield from call(theirs.graph.apply, [setting(BO_CY, 2)])
        return (yield from store.edit_state(*arguments))

    monkeypatch.setattr(store, "edit_state", overtaken)

    assert ours.graph.apply([decaying(0.5)]) == 3
    assert weights(ours.graph) == [4, 1]


def test_our_own_patches_do_not_read_the_edges_again(text_only, monkeypatch):
    text_only.graph.apply([setting(ANA_BO, 1)])
    store = operations_of(text_only).backend.store
    read, read_state = [], store.read_state
    monkeypatch.setattr(store, "read_state", lambda *at: read.append(at[1]) or read_state(*at))

    for _ in range(2):
        text_only.graph.apply([adjusting(ANA_BO, 1)])

    assert weights(text_only.graph) == [3]
    assert set(read) == {"graph.tick"}


def test_searches_after_our_own_writes_do_not_read_the_edges_again(local, monkeypatch):
    local.add("Atlas ships in March")
    local.graph.apply([setting(ANA_BO, 1)])
    store = operations_of(local).backend.store
    read, read_state = [], store.read_state
    monkeypatch.setattr(store, "read_state", lambda *at: read.append(at[1]) or read_state(*at))

    local.graph.apply([setting(ANA_ATLAS, 1), removing(ANA_BO)])
    local.delete(local.add("A passing note"))

    assert "linked: Ana -> Atlas" in local.search("what is Ana doing?").hits[0].why
    assert "graph" not in read


NAMES = ["Ana", "ana", "ANA!", "Bo", "bo", "Cy", "I", "Atlas", "\U0001f40d"]


def random_edit(rng):
    kind = rng.choice(list(RULES))
    edge = {"edge_kind": kind, **{slot: rng.choice(NAMES) for slot in sorted(RULES[kind])}}
    pattern = {field: value for field, value in edge.items() if rng.random() < 0.6}
    weight = rng.choice([0, 0.5, -0.5, 1, 4, rng.uniform(-2, 2)])
    decay = decaying(rng.choice([0.25, 1]), **pattern)
    return rng.choice([setting(edge, weight), adjusting(edge, weight), removing(edge), decay])


def edit_by_scanning(model, edit):
    """The reference: `model` maps the set of an edge's fields to its weight."""
    fields = frozenset((name, edit[name]) for name in ("edge_kind", *SLOTS) if name in edit)
    if "decay_lambda" in edit:
        model |= {e: model[e] * (1 - edit["decay_lambda"]) for e in model if fields <= e}
    elif "delta_weight" in edit:
        model[fields] = model.get(fields, 0) + edit["delta_weight"]
    elif "new_weight" in edit:
        model[fields] = edit["new_weight"]
    else:
        model.pop(fields, None)


def fields_of(edge):
    return frozenset(each for each in edge._asdict().items() if isinstance(each[1], str))


@pytest.mark.parametrize("seed", range(4))
def test_a_patched_graph_equals_one_that_is_read_afresh(tmp_path, seed):
    rng, model = random.Random(seed), {}

    def seen(memory):
        around = [memory.graph.neighbours(name, 3) for name in NAMES]
        return memory.graph.edges(), around, memory.plan("my Bo").reading.associations

    with Memory(tmp_path / "graph.db", embedder=None) as memory:
        for _ in range(25):
            patch = [random_edit(rng) for _ in range(rng.choice([1, 3, 20]))]
            doomed = [edge for edge in model if rng.random() < 0.1]
            patch += [removing(dict(edge)) for edge in doomed]
            memory.graph.apply(patch)

            for edit in patch:
                edit_by_scanning(model, edit)
            assert {fields_of(edge): edge.weight for edge in memory.graph.edges()} == model
            with Memory(tmp_path / "graph.db", embedder=None) as fresh:
                assert seen(memory) == seen(fresh)


def test_a_reader_never_sees_half_a_patch(local):
    def team(number):
        return [pair("Ana", f"member {number} {n}") for n in range(6)]

    def replace_teams():
        for number in range(1, 60):
            old, new = map(removing, team(number - 1)), (setting(e, 1) for e in team(number))
            local.graph.apply([*old, *new])

    local.graph.apply(setting(edge, 1) for edge in team(0))
    with ThreadPoolExecutor(1) as threads:
        writer = threads.submit(replace_teams)
        while not writer.done():
            ways = local.plan("Ana").reading.associations
            assert (len(ways), len({way.key.split()[1] for way in ways})) == (6, 1)
            assert len(local.graph.edges(subject_id="Ana")) == 6
        writer.result()


@pytest.mark.parametrize("dropped", [False, True])
def test_a_removed_name_leaves_the_process(local, dropped):
    halves = secrets.token_hex(8), secrets.token_hex(8)
    local.add("Ana likes tea")
    local.graph.apply([setting(ANA_BO, 1), setting(pair("Ana", "".join(halves)), 1)])
    assert local.search("what does Ana like?").hits
    assert len(local.graph.edges(subject_id="Ana")) == 2
    assert in_process(local, halves, "")

    if dropped:
        local.drop_tenant()
    else:
        local.graph.apply([removing(pair("Ana", "".join(halves)))])

    assert not in_process(local, halves, "")


def test_a_graph_that_was_dropped_and_begun_again_is_not_taken_for_the_old(connect):
    ours, theirs = connect(embedder=None), connect(embedder=None)
    ours.graph.apply([setting(ANA_BO, 1)])
    assert len(ours.graph.neighbours("Ana")) == 1

    theirs.drop_tenant()
    assert (theirs.graph.edges(), theirs.graph.tick()) == ([], 0)
    theirs.graph.apply([setting(BO_CY, 2)])

    assert (weights(ours.graph), ours.graph.neighbours("Ana")) == ([2], [])
    assert ours.for_tenant("other").graph.edges() == []


def test_the_stored_format(local):
    edge = {"subject_id": "Zoë", "related_agent_id": 'B "o"', "token_id": "Atlas"}
    local.graph.apply([setting({"edge_kind": "agent_pair_to_object", **edge}, -0.5)])
    local.graph.apply([])

    store = operations_of(local).backend.store
    edges, ticks = (run(store.read_state("default", each)) for each in ("graph", "graph.tick"))

    assert {name: row.value for name, row in edges.items()} == {
        '["agent_pair_to_object","Zoë","B \\"o\\"","Atlas"]': -0.5
    }
    assert (ticks["tick"].value["count"], set(ticks["tick"].value)) == (2, {"count", "stamp"})


def test_a_patch_too_large_for_one_mongodb_document_is_refused(graph):
    long = "\U0001f600" * 140

    with pytest.raises(InputError, match=r"10,000 edges.*split it"):
        graph.apply(setting(pair(long, f"{long}{n}"), 1) for n in range(10_000))

    assert (graph.edges(), graph.tick()) == ([], 0)


def test_neighbours_are_reached_both_ways_by_the_size_of_the_weights(graph):
    graph.apply(
        [
            setting(pair("Bo", "Ana"), -0.8),
            setting(ANA_BO, 0.1),
            setting(BO_CY, 1),
            setting(pair("Ana", "Cy"), 0.2),
            setting(pair("cy", "Di"), 0.5),
            setting(pair("Di", "Ed"), 1),
            setting(ANA_ATLAS, 0),
            setting({"edge_kind": "agent_to_positive_valence", "subject_id": "Ana"}, 1),
        ]
    )

    assert graph.neighbours("ana") == [("Bo", 0.8, ("Ana", "Bo")), ("Cy", 0.2, ("Ana", "Cy"))]
    assert graph.neighbours("Ana", 2)[1:] == [
        ("Cy", 0.4, ("Ana", "Bo", "Cy")),
        ("Di", 0.05, ("Ana", "Cy", "Di")),
    ]
    assert [each.name for each in graph.neighbours("Ana", 10**9)] == ["Bo", "Cy", "Di", "Ed"]
    assert graph.neighbours("Atlas") == graph.neighbours("Nobody") == []
    with pytest.raises(InputError, match="depth"):
        graph.neighbours("Ana", 0)


def test_an_edge_joins_each_pair_of_its_names_and_the_observer_is_also_i(local):
    trio = {"edge_kind": "agent_pair_to_object", "related_agent_id": "Cy"}
    local.graph.apply(
        [
            setting(uses("Bo", "Atlas") | trio, 1),
            setting(pair("Robo", "Ana") | {"edge_kind": "self_to_agent"}, 1),
            setting(uses("Robo", "Tea") | {"edge_kind": "self_to_object"}, 1),
        ]
    )

    def around(name):
        return [each.name for each in local.graph.neighbours(name)]

    assert (around("Cy"), around("Atlas")) == (["Atlas", "Bo"], ["Bo", "Cy"])
    assert around("I") == around("Robo") == ["Ana", "Tea"]


def test_a_question_is_answered_through_an_edge_and_missed_without_it(memory, connect):
    projects = ["Borealis", "Cobalt", "Dune", "Ember", "Fjord", "Garnet", "Helix", "Indigo"]
    phrasings = [
        "The deadline for project {} is in week {}",
        "Project {} has its deadline in week {}",
        "When is project {} due? Its deadline is week {}",
    ]
    others = enumerate(product(phrasings, projects))
    memory.add_many({"text": text.format(name, week)} for week, (text, name) in others)
    memory.add_many({"text": f"Ana {does}"} for does in ("likes tea", "cycles", "has a cat"))
    answer = memory.add("Atlas has to ship by 14 March")
    writer = connect(embedder=None).graph

    def found(k=5):
        hits = memory.search("when is the deadline for Ana's project?", k=k).hits
        return {hit.id: hit.why for hit in hits}

    assert answer not in found()
    writer.apply([setting(ANA_ATLAS, 0.9)])
    assert "Ana -> Atlas" in str(found()[answer])
    writer.apply([removing(ANA_ATLAS), setting(ANA_BO, 1), setting(uses("Bo", "Atlas"), -1)])
    assert "Ana -> Bo -> Atlas" in str(found(k=6)[answer])
    writer.apply([decaying(1)])
    assert answer not in found()


def test_an_actors_own_word_comes_before_a_friends_and_a_link_is_never_direct_evidence(memory):
    chatter = ("Good morning", "That was funny", "See you later", "I like soup", "Nice shoes")
    memory.add_many({"text": text, "actor": "Ana"} for text in chatter)
    memory.add_many({"text": "I live in Rome", "actor": name} for name in ("Bo", "Cy"))
    memory.graph.apply([setting(ANA_BO, 1)])

    guessed = memory.search("where does Ana live?")
    assert (guessed.hits[0].actor, guessed.hits[0].why[-1]) == ("Bo", "linked: Ana -> Bo")
    assert guessed.coverage in ("indirect", "partial")

    memory.add("I live in Oslo", actor="Ana")
    assert [hit.actor for hit in memory.search("where does Ana live?").hits[:2]] == ["Ana", "Bo"]


@pytest.mark.parametrize(
    ("question", "paths"),
    [
        ("plans from Ana", ["Ana -> Atlas"]),
        ("plans not from Ana", []),
        ("plans by anyone but Ana", []),
        ("plans not from Bo or Ana", []),
        ("plans for Atlas, not from Ana", ["Atlas -> Ana"]),
        ("plans for Ana, not from Ana", ["Ana -> Atlas"]),
    ],
)
def test_no_link_is_followed_from_an_author_who_is_ruled_out(local, question, paths):
    local.add_many({"text": "I have plans", "actor": name} for name in ("Ana Silva", "Bo", "Cy"))
    local.graph.apply([setting(ANA_ATLAS, 1)])

    assert list(map(str, local.plan(question).reading.associations)) == paths


@pytest.fixture
def boats():
    with Memory(":memory:", embedder=MODEL) as memory:
        texts = [
            "The Petrel boat launches in April",
            "Our neighbours' boat Skua launches in May",
            "The harbour cafe has new owners",
        ]
        memory.add_many({"text": text} for text in texts)
        memory.add("Fulmar launches in June", id="mine")
        yield memory


@pytest.mark.parametrize("question", ["when does my boat launch?", "My new boat launches when?"])
@pytest.mark.parametrize(("kind", "asker"), [("self_to_object", None), ("agent_to_object", "Ida")])
def test_a_link_from_the_asker_says_which_one_is_mine(boats, question, kind, asker):
    assert boats.search(question, asker=asker).hits[0].id != "mine"
    boats.graph.apply([setting(uses("Ida", "Fulmar") | {"edge_kind": kind}, 1)])

    response = boats.search(question, asker=asker)

    assert response.hits[0].id == "mine"
    assert response.coverage in ("indirect", "partial")


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("My boat launches in July", "when does my boat launch?"),
        ("The podcast launches in July", "when does my podcast launch?"),
        ("The Eduroam password is gannet", "what is my password?"),
        ("The Aviva insurance expires in July", "when does my insurance expire?"),
    ],
)
def test_but_it_does_not_stand_for_all_that_is_mine(boats, text, question):
    boats.graph.apply([setting(uses("Ida", "Fulmar") | {"edge_kind": "self_to_object"}, 1)])
    boats.add(text)

    assert boats.search(question).hits[0].text == text


@pytest.mark.parametrize(
    "question",
    [
        "when does my project ship?",
        "my project's ship date",
        "What is my project’s shipping day?",
        "the ship date of my project",
    ],
)
@pytest.mark.parametrize(
    "rival", ["The Osprey project ships on 9 May.", "The Osprey project's ship date is 9 May."]
)
def test_my_project_is_the_one_linked_to_the_asker(question, rival):
    with Memory(":memory:", embedder=MODEL) as memory:
        mine = memory.add("Kestrel ships on 3 August.")
        memory.add_many({"text": text} for text in (rival, "Project Heron is delayed."))
        memory.graph.apply([setting(uses("I", "Kestrel"), 0.9)])

        assert memory.search(question).hits[0].id == mine
