"""Values: experiences form clusters, and only a lesson that fits one is kept."""

import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from executors.vectors import unit_rows
from retrieval import InputError, Memory, ModelError
from retrieval.kinds.values import ValueSettings, clusters, labels
from retrieval.kinds.values.clustering import find_clusters
from retrieval.kinds.values.validation import validate
from tests.models import embed
from tests.retrieval.kinds.experiences import CHORES, FLAKY, MIGRATIONS, NOISE, REFUNDS

LESSON = "Flaky tests fail at random because of races and timing, so fix the cause, not retry."
UNRELATED = "Water the basil every morning."


def live(memory, texts, axis="full", **details):
    return [memory.values.add_experience(**{axis: text}, **details) for text in texts]


def forget(memory, ids):
    memory.delete(where={"metadata.experience": {"$in": ids}})


def members(memory, axis="full", **options):
    found = memory.values.get_clusters(axis, **options)
    return {cluster.cluster_id: cluster.member_ids for cluster in found}


@pytest.fixture
def runs(monkeypatch):
    """Has an item for each time that HDBSCAN is asked."""
    runs = []
    monkeypatch.setattr(clusters, "find_clusters", lambda *a: runs.append(a) or find_clusters(*a))
    return runs


def test_three_topics_and_noise_give_three_clusters_and_a_lesson_that_fits(memory):
    refunds, _, flaky, migrations = (live(memory, t) for t in (REFUNDS, NOISE, FLAKY, MIGRATIONS))
    memory.add("The flaky tests were on the agenda again.")

    found = memory.values.get_clusters("full")
    value = memory.values.store_value(LESSON, "full_0", "full")

    assert [(c.cluster_id, c.axis, c.label, c.size, c.member_ids) for c in found] == [
        ("full_0", "full", 0, 8, flaky),
        ("full_1", "full", 1, 7, migrations),
        ("full_2", "full", 2, 6, refunds),
    ]
    assert value.validation == memory.values.validate_value_candidate(LESSON, "full_0")
    assert value.validation.valid
    assert (value.text, value.cluster_id, value.member_ids) == (LESSON, "full_0", flaky)
    assert memory.values.list_values() == [value]
    best = memory.search("what have we learnt about flaky tests").hits[0]
    assert (best.id, best.kind) == (value.id, "value")
    assert not memory.values.validate_value_candidate(LESSON, "full_1").valid


def test_an_unrelated_lesson_is_refused_with_its_distances(memory):
    live(memory, FLAKY)
    vectors = np.array(embed(FLAKY), np.float64)
    direction = vectors.mean(axis=0) / np.linalg.norm(vectors.mean(axis=0))
    distances, similarity = 1 - vectors @ direction, embed([UNRELATED])[0] @ direction

    verdict = memory.values.validate_value_candidate(UNRELATED, "full_0")

    assert not verdict.valid
    assert (verdict.similarity, verdict.candidate_distance) == pytest.approx(
        (similarity, 1 - similarity), abs=1e-5
    )
    assert (verdict.mean_distance, verdict.std_distance, verdict.threshold) == pytest.approx(
        (distances.mean(), distances.std(), distances.mean() + distances.std() / 2), abs=1e-5
    )
    figures = f"{verdict.candidate_distance:.3f}.*beyond.*{verdict.threshold:.3f}"
    with pytest.raises(ValueError, match=figures):
        memory.values.store_value(UNRELATED, "full_0", "full")
    assert memory.values.list_values() == []


@pytest.mark.parametrize(
    ("distance", "deviations", "valid"), [(0.249, 0.5, True), (0.251, 0.5, False), (0.29, 1, True)]
)
def test_the_threshold_is_the_mean_plus_some_deviations(distance, deviations, valid):
    def at(*distances):
        return np.array([[1 - d, np.sqrt(1 - (1 - d) ** 2)] for d in distances], np.float32)

    assert validate(at(distance)[0], at(0.1, 0.3), at(0)[0], deviations).valid == valid


@pytest.mark.parametrize(
    ("texts", "sizes"),
    [
        (FLAKY, [8]),
        (FLAKY + NOISE + CHORES, [8]),
        (FLAKY[:1] * 12, [12]),
        (FLAKY + MIGRATIONS + REFUNDS + NOISE + CHORES, [8, 7, 6]),
        (FLAKY[:5] + REFUNDS, [6, 5]),
        (NOISE + CHORES, []),
        (FLAKY[:4], []),
    ],
    ids=["alone", "in noise", "identical", "three", "touching", "only noise", "too few"],
)
def test_a_single_group_is_found_and_noise_is_not(texts, sizes):
    found = find_clusters(np.array(embed(texts)), ValueSettings())

    assert sorted(map(len, found), reverse=True) == sizes


@pytest.mark.parametrize("dimensions", [16, 384])
@pytest.mark.parametrize("seed", range(5))
def test_chance_does_not_split_a_large_group(seed, dimensions):
    scatter = np.random.default_rng(seed).normal(size=(100, dimensions)) / np.sqrt(dimensions)
    group = unit_rows(np.eye(dimensions)[0] + 0.5 * scatter)

    assert [len(each) for each in find_clusters(group, ValueSettings())] == [100]


def test_a_zero_vector_is_noise():
    vectors = np.vstack([np.zeros((6, 384), np.float32), embed(REFUNDS)])

    assert [list(each) for each in find_clusters(vectors, ValueSettings())] == [[*range(6, 12)]]


def test_members_have_their_payload_vector_and_weight(memory):
    tiers = ["gold", "silver", "bronze", "abandoned", None]
    weights = [1.0, 0.8, 0.5, 0.2, 0.5]
    ids = [
        memory.values.add_experience(
            other, root_cause=text, domain="ci", confidence_tier=tier, metadata={"run": 7}
        )
        for text, other, tier in zip(MIGRATIONS, NOISE, tiers, strict=False)
    ]

    (cluster,) = memory.values.get_clusters("root_cause")
    found = memory.values.get_cluster_members("root_cause_0")

    vectors = np.array(embed(MIGRATIONS[:5]))
    assert [(m.id, m.text, m.weight) for m in found] == list(
        zip(ids, MIGRATIONS, weights, strict=False)
    )
    assert np.array([member.vector for member in found]) == pytest.approx(vectors, abs=1e-6)
    assert found[0].payload == {
        "full": NOISE[0],
        "strategy": None,
        "surprise": None,
        "root_cause": MIGRATIONS[0],
        "domain": "ci",
        "confidence_tier": "gold",
        "metadata": {"run": 7},
    }
    assert cluster.avg_weight == pytest.approx(0.6)
    assert cluster.centroid == pytest.approx(weights @ vectors / 3, abs=1e-6)
    assert members(memory, "full") == members(memory, "surprise") == {}
    assert members(memory.for_tenant("ben"), "root_cause") == {}


def test_a_domain_is_clustered_on_its_own(memory):
    web, app = live(memory, FLAKY[:6], domain="web"), live(memory, FLAKY[6:], domain="app")

    assert members(memory) == {"full_0": web + app}
    assert members(memory, domain="web") == {"full_1": web}
    assert members(memory, domain="app") == {}
    assert memory.values.store_value(LESSON, "full_1", "full").member_ids == web


def test_it_clusters_once_for_each_change_of_the_data(memory, connect, runs):
    live(memory, FLAKY[:7])
    first = members(memory)
    memory.delete(memory.add("Something else"))
    live(memory, ["Another axis"], "strategy")
    memory.values.store_value(LESSON, "full_0", "full")

    assert members(memory) == members(connect()) == first
    assert len(runs) == 1
    live(connect(), FLAKY[7:])
    assert len(members(memory)["full_0"]) == 8
    assert members(connect(kind_settings=[ValueSettings(max_distance=0.1)])) == {}
    assert len(runs) == 3


def test_a_cluster_keeps_its_label_and_no_other_gets_it(memory, connect):
    flaky, refunds = live(memory, FLAKY[:5]), live(memory, REFUNDS)
    assert members(memory) == {"full_0": refunds, "full_1": flaky}

    flaky += live(memory, FLAKY[5:])
    assert list(members(connect()).items()) == [("full_1", flaky), ("full_0", refunds)]

    forget(memory, refunds)
    migrations = live(memory, MIGRATIONS)
    assert members(memory) == {"full_1": flaky, "full_2": migrations}
    with pytest.raises(InputError, match="no cluster 'full_0'"):
        memory.values.get_cluster_members("full_0")


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (["abcde", "abc de"], {"0": "abc", "1": "de"}),
        (["abc de", "abcde", "de"], {"0": "de"}),
        (["abc de", "de", "abc de"], {"0": "abc", "1": "de"}),
        (["abcde", "evwxyz"], {"1": "evwxyz"}),
    ],
    ids=["split", "merged and shrunk", "formed again", "one member in common"],
)
def test_labels_follow_most_of_the_members(history, expected):
    state = labels.state_of({}, "full")
    for groups in history:
        state = labels.relabelled(state, None, groups, [list(each) for each in groups.split()])

    now = labels.clustering_for(state, None)["clusters"]
    assert {label: "".join(ids) for label, ids in now.items()} == expected


def test_clients_that_cluster_at_once_agree_on_labels(memory, connect):
    live(memory, FLAKY, domain="ci"), live(memory, REFUNDS, domain="support")
    askers = [(connect(), domain) for domain in ("ci", "support") * 2]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda asker: members(asker[0], domain=asker[1]), askers))

    assert found[:2] == found[2:]
    assert sorted([*found[0], *found[1]]) == ["full_0", "full_1"]


def test_ordinary_edits_are_followed(memory):
    first, second, *rest = live(memory, FLAKY, confidence_tier="gold")
    value = memory.values.store_value(LESSON, "full_0", "full")

    memory.update(f"~experience:full:{first}", text=NOISE[0])
    memory.update(f"~experience:full:{second}", metadata={"confidence_tier": ["odd"]})
    memory.update(value.id, text=UNRELATED)
    memory.add("A user's own", id="~value:mine", kind="value")

    assert members(memory) == {"full_0": [second, *rest]}
    assert memory.values.get_cluster_members("full_0")[0].weight == 0.5
    assert [(v.text, v.validation) for v in memory.values.list_values()] == [(UNRELATED, None)]
    memory.update(value.id, text=LESSON, metadata=None)
    assert [(v.cluster_id, v.member_ids) for v in memory.values.list_values()] == [("full_0", [])]
    assert memory.delete(value.id) == 1
    assert memory.values.list_values() == []


def test_another_model_keeps_the_labels(memory):
    live(memory, REFUNDS), members(memory), live(memory, FLAKY)
    old = members(memory)

    memory.reembed(lambda texts: [vector[:300] for vector in embed(texts)])

    assert members(memory) == old
    assert memory.values.get_clusters("full")[0].centroid.shape == (300,)
    assert memory.values.validate_value_candidate(LESSON, "full_1").valid


def test_values_are_listed_newest_first(connect):
    memory = connect(clock=lambda: datetime(2026, 1, 1, tzinfo=UTC))
    for _ in range(5):
        memory.values.add_experience(LESSON, root_cause=LESSON)
    axes = ["root_cause", "full", "root_cause"]

    stored = [memory.values.store_value(LESSON, f"{axis}_0", axis) for axis in axes]

    assert memory.values.list_values() == stored[::-1]
    assert memory.values.list_values("root_cause") == [stored[2], stored[0]]
    assert memory.values.list_values("strategy") == []


def test_experiences_without_vectors_need_a_model_to_be_clustered(text_only, connect):
    ids = live(text_only, FLAKY)

    with pytest.raises(ModelError, match="8 of the experiences have none"):
        text_only.values.get_clusters("full")
    assert members(connect()) == {"full_0": ids}


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.cluster", None)

    with pytest.raises(ImportError, match=r"pip install 'recallplan\[values\]'"):
        find_clusters(np.eye(5, dtype=np.float32), ValueSettings())


@pytest.mark.parametrize(
    ("message", "misuse"),
    [
        ("needs text", lambda values: values.add_experience(domain="ci")),
        ("strategy must be", lambda values: values.add_experience("a", strategy=" ")),
        ("confidence_tier", lambda values: values.add_experience("a", confidence_tier="tin")),
        ("metadata must be", lambda values: values.add_experience("a", metadata={"a": {1}})),
        ("domain must be", lambda values: values.get_clusters("full", domain=3)),
        ("axis must be", lambda values: values.get_clusters("domain")),
        ("axis must be", lambda values: values.list_values("domain")),
        ("cluster_id must be", lambda values: values.get_cluster_members("root_1")),
        ("no cluster", lambda values: values.validate_value_candidate("a", "root_cause_1")),
        ("text must be", lambda values: values.validate_value_candidate("", "full_0")),
        ("not on the axis", lambda values: values.store_value("a", "full_0", "strategy")),
        ("min_cluster_size", lambda _: ValueSettings(min_cluster_size=1)),
        ("deviations", lambda _: ValueSettings(deviations=float("nan"))),
        ("abandoned", lambda _: ValueSettings(abandoned=0)),
    ],
)
def test_bad_input_is_refused(message, misuse):
    with Memory(":memory:", embedder=None) as memory:
        with pytest.raises(InputError, match=message):
            misuse(memory.values)

        assert memory.count() == 0
