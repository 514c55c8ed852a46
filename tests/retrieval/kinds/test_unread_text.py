"""The default model gives all Thai one vector, which must not make two texts match."""

import pytest

from retrieval import Memory
from retrieval.kinds.options import Trajectory
from tests.models import MODEL

HUNGRY, FULL = "แมวหิวข้าว", "อิ่มแล้ว"
RAIN, TRAIN, SHOP, PHONE = "ฝนตกหนัก", "รถไฟมาสาย", "ร้านปิดวันจันทร์", "โทรศัพท์เสีย"


@pytest.fixture
def memory():
    with Memory(":memory:") as memory:
        yield memory


@pytest.mark.parametrize("writer", [{}, {"embedder": MODEL}], ids=["aware", "unaware"])
def test_an_unread_state_matches_only_its_own_words(tmp_path, writer):
    with Memory(tmp_path / "m.db", **writer) as memory:
        memory.options.create("feed", b"x", id="feed", start_state=HUNGRY, final_state=FULL)

    with Memory(tmp_path / "m.db") as memory:
        plan = memory.options.plan(f"{HUNGRY}!", FULL)

        assert (plan, plan.reached) == (["feed"], True)
        assert not memory.options.plan(RAIN, FULL).reached
        assert not memory.options.plan(HUNGRY, TRAIN).reached


def test_a_skill_with_another_unread_description_is_novel(memory):
    memory.options.create(RAIN, b"one")

    def observe(description):
        return memory.options.observe(
            Trajectory(rewards=[0], description=description, payload=b"2")
        )

    assert observe(RAIN) is None
    assert observe(TRAIN).description == TRAIN


def test_unread_experiences_cluster_by_their_words(memory):
    alike = [memory.values.add_experience(f"{TRAIN} {day}") for day in range(5)]
    for text in (HUNGRY, FULL, RAIN, SHOP, PHONE):
        memory.values.add_experience(text)

    (cluster,) = memory.values.get_clusters("full")

    assert sorted(cluster.member_ids) == sorted(alike)
    assert memory.values.validate_value_candidate(TRAIN, cluster.cluster_id).valid
    assert not memory.values.validate_value_candidate(SHOP, cluster.cluster_id).valid


@pytest.mark.parametrize("others", [[], ["The boiler was serviced"]])
def test_unread_episodes_share_a_topic_only_by_their_words(memory, others):
    texts = [TRAIN, f"{TRAIN}อีก", HUNGRY, PHONE, *others]
    memory.add_many({"text": text, "thread": str(n)} for n, text in enumerate(texts))

    *_, topic = map(memory.get, memory.consolidate())

    assert sorted(topic.text.splitlines()) == texts[:2]


def test_an_unread_principle_is_not_relevant_by_its_vector(tmp_path):
    question = "cats 🐈 or dogs 🐕 🐩"
    with Memory(tmp_path / "m.db", embedder=MODEL) as unaware:
        unaware.principles.set("house", "shop", fact_type="style", l2=SHOP)
        unaware.principles.set(
            "house", "tone", fact_type="style", l2="Answer animal lovers warmly."
        )
        assert SHOP in unaware.context(question).text

    with Memory(tmp_path / "m.db") as memory:
        assert SHOP not in memory.context(question).text
        assert SHOP in memory.context(SHOP).text
