import random

import pytest

from planner.question.links import Link, Links


def linked(links):
    return Links(Link(*each) for each in links)


def followed(question, *links):
    return [(str(way), round(way.strength, 2)) for way in linked(links).follow(question)]


def test_links_are_followed_both_ways_by_weight_for_two_steps():
    links = [
        ("Atlas", "Ana", 0.8),
        ("Ana", "tea", -0.5),
        ("Atlas", "Kafka", 1),
        ("Kafka", "JVM", 1),
    ]

    assert followed("what is ana's job?", *links) == [
        ("Ana -> Atlas", 0.8),
        ("Ana -> tea", 0.5),
        ("Ana -> Atlas -> Kafka", 0.4),
    ]


def test_large_weights_are_shares_of_the_largest_and_zero_is_no_link():
    links = [("Ana", "Atlas", 50), ("Ana", "Borealis", 5), ("Ana", "Comet", 0)]

    assert followed("Ana", *links) == [("Ana -> Atlas", 1), ("Ana -> Borealis", 0.1)]


def test_the_longest_name_is_meant_and_only_whole_words_name():
    links = [("ana_silva", "Atlas", 1), ("Ana", "Borealis", 1)]

    assert followed("where is Ana Silva", *links) == [("ana_silva -> Atlas", 1)]
    assert followed("banana", *links) == []


def test_names_without_words_are_not_one_name():
    links = [("Ana", "🎉", 1), ("Bo", "🐍", 1), ("Cy", "🎉", 1)]

    assert followed("Ana", *links) == [("Ana -> 🎉 -> Cy", 0.5)]
    assert [str(way) for way in linked(links).around("🐍", 2)] == ["🐍 -> Bo"]


def test_the_asker_is_a_weaker_start_and_never_a_goal():
    assert followed("what are my hobbies", ("I", "chess", 1)) == [("I -> chess", 0.5)]
    assert followed("who plays chess", ("I", "chess", 1)) == []


def test_a_hub_gives_only_its_strongest_links():
    ways = followed("Ana", *(("Ana", f"thing{n}", n / 1000) for n in range(1000)))

    assert [way for way, _ in ways] == [f"Ana -> thing{n}" for n in range(999, 993, -1)]


@pytest.mark.parametrize("changed", [1, 20, 600])
def test_updated_links_equal_links_that_are_built_afresh(changed):
    rng = random.Random(changed)

    def to_the_hub():
        other = rng.choice(["Thing", "thing"]) + str(rng.randrange(500))
        return Link(rng.choice(["Ana", "ana"]), other, rng.randint(-3, 3), (rng.randrange(99),))

    current = [to_the_hub() for _ in range(700)]
    links = Links(current)
    for _ in range(5):
        removed, added = current[:changed], [to_the_hub() for _ in range(changed)]
        current = current[changed:] + added
        links.update(removed, added)

        assert links.around("Ana", 2) == Links(current).around("Ana", 2)

    links.update(current, [])
    assert links.around("Ana", 1) == []
