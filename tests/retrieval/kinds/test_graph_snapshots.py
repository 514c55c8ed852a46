"""The graph, saved to `identity_edges` and rebuilt from it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval import InputError, Memory, NotFoundError
from tests.retrieval.kinds.test_graph import RULES, pair, setting, uses

EVERY_KIND = [
    setting({"edge_kind": kind, **{slot: f"茶 {slot}" for slot in slots}}, n / 3)
    for n, (kind, slots) in enumerate(RULES.items())
]


def removing(edge):
    return {"op": "remove_identity_edge", **edge}


@pytest.fixture
def local():
    with Memory(":memory:", embedder=None) as memory:
        yield memory


def test_each_ticks_graph_is_rebuilt_whole(text_only):
    graph, tables, saved = text_only.graph, text_only.tables, {}
    patches = {
        0: [*EVERY_KIND, setting(uses("Ana", "tea"), -2)],
        7: [removing(uses("Ana", "tea")), setting(pair("Ana", "Bo"), 1e-9)],
        250: [removing(pair("Ana", "Bo"))]
        + [edit | {"op": "remove_identity_edge", "new_weight": None} for edit in EVERY_KIND],
        251: [setting(uses("Bo", "tea"), 1)],
    }
    for tick, patch in patches.items():
        graph.apply(patch)
        saved[tick] = graph.edges()
        assert tables.save_graph("ana", tick, run="r") == len(saved[tick])
    tables.save_graph("bo", 8, run="r")
    tables.save_graph("ana", 8, run="other")

    assert list(map(len, saved.values())) == [13, 13, 0, 1]
    rows = tables.read("identity_edges", ticks=0)
    assert {(row.edge_weight, row.edge_sign) for row in rows} > {(-2, -1), (0, 0), (1, 1)}
    for asked, tick in [(0, 0), (249, 7), (250, 250), (6, 0), (None, 251)]:
        copy = text_only.for_tenant(f"as of {asked}")
        copy.graph.apply(tables.graph_at("ana", asked, run="r"))
        assert tables.restore_graph("ana", asked, run="r") == graph.tick()
        assert graph.edges() == copy.graph.edges() == saved[tick]


def test_the_last_snapshot_is_found_from_any_tick(local):
    ticks = [3, 4, 5, 11, 12, 40, 41, 2**63 - 1]
    edge = {"observer_agent_id": "ana", **uses("Ana", "tea")}
    rows = [{"tick": tick, "edge_weight": n, **edge} for n, tick in enumerate(ticks)]
    local.tables.append("identity_edges", rows)

    for asked in [*range(3, 45), 2**63 - 2, 2**63 - 1]:
        (edit,) = local.tables.graph_at("ana", asked).edits
        assert ticks[int(edit.new_weight)] == max(tick for tick in ticks if tick <= asked)


def test_a_tick_holds_one_graph_whoever_saves_it_first(text_only):
    graph, tables = text_only.graph, text_only.tables
    graph.apply([setting(uses("Ana", "tea"), 1)])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: tables.save_graph("ana", 5), range(4))) == [1] * 4
    graph.apply([setting(uses("Ana", "rice"), 1)])
    with pytest.raises(InputError, match="already has another graph of 'ana' at tick 5"):
        tables.save_graph("ana", 5)

    assert [row.token_id for row in tables.read("identity_edges")] == ["tea"]
    tables.delete_run("default")
    assert tables.save_graph("ana", 5) == 2


def test_a_missing_or_hidden_snapshot_does_not_empty_the_graph(local):
    local.graph.apply([setting(uses("Ana", "tea"), 1)])
    local.as_viewer("ana").tables.save_graph("ana", 5)

    for memory, observer, tick in [
        (local, "ana", 4),
        (local, "bo", 5),
        (local.as_viewer("bo"), "ana", 5),
    ]:
        with pytest.raises(NotFoundError, match=f"no graph of '{observer}' at or before tick"):
            memory.tables.restore_graph(observer, tick)
    for tick in (-1, 1.5, True, "5"):
        for method in (local.tables.save_graph, local.tables.restore_graph):
            with pytest.raises(InputError, match="tick must be a whole number"):
                method("ana", tick)

    assert (len(local.graph.edges()), local.graph.tick()) == (1, 1)


def test_extracted_edges_are_saved_and_still_follow_their_records(local):
    local.add("We saw Ana Lima meet Bo Chen.", id="met")
    local.graph.extract()
    (edge,) = local.graph.edges()
    local.tables.save_graph("ana", 1)
    (edit,) = local.tables.graph_at("ana").edits
    local.graph.apply([edit.model_copy(update={"new_weight": 9})])

    local.tables.restore_graph("ana")

    assert local.graph.edges() == [edge]
    local.delete("met")
    assert local.graph.edges() == []


def test_two_viewers_snapshots_of_one_tick_are_not_mixed(local):
    for viewer, drink in (("ana", "tea"), ("bo", "rum")):
        local.graph.apply([setting(uses("Ana", drink), 1)])
        local.as_viewer(viewer).tables.save_graph("ana", 1)
        local.graph.apply([removing(uses("Ana", drink))])

    assert [edit.token_id for edit in local.tables.graph_at("ana").edits] == ["rum"]


def test_a_viewer_cannot_load_two_graphs_as_one(local, tmp_path):
    for viewer, drink in (("ana", "tea"), ("bo", "rum")):
        row = {"tick": 1, "observer_agent_id": "ana", "edge_weight": 1, **uses("Ana", drink)}
        local.as_viewer(viewer).tables.append("identity_edges", [row])
    local.tables.export(tmp_path / "log")
    other = local.for_tenant("other")

    with pytest.raises(InputError, match="two owners' graphs of 'ana' at tick 1"):
        other.as_viewer("cy").tables.load(tmp_path / "log")

    assert other.tables.load(tmp_path / "log") == {"identity_edges": 2}
    assert [edit.token_id for edit in other.tables.graph_at("ana").edits] == ["rum"]


@pytest.mark.parametrize("held", [{"water", "rum"}, {"water"}, {"rum"}, set()])
def test_a_load_refuses_another_graph_at_a_saved_tick(local, tmp_path, held):
    other = local.for_tenant("other")
    for memory, drinks in ((local, {"water", "tea"}), (other, held)):
        for drink in drinks:
            memory.graph.apply([setting(uses("Ana", drink), 1)])
        memory.tables.save_graph("ana", 1)
    local.tables.export(tmp_path / "log")

    with pytest.raises(InputError, match="another graph of 'ana' at tick 1"):
        other.tables.load(tmp_path / "log")

    assert {edit.token_id for edit in other.tables.graph_at("ana").edits} == held
    assert local.tables.load(tmp_path / "log") == {"identity_edges": 0}
