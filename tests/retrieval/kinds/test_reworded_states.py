"""Plans over states that are worded differently each time."""

import pytest

from retrieval import Memory
from tests.models import MODEL

SAME = """
the printer is offline | the printer isn't responding
the build is broken | the build fails
the site is healthy | the website works again
the mailbox is full | the mailbox has run out of space
the drive has free space | there is plenty of room on the drive
the licence has expired | the licence is no longer valid
the customer is logged in | the customer has signed in
the bill is unpaid | the bill has not been paid
errors are rising | the error rate is going up
the connection is down | the connection has failed
the soup is simmering | the soup simmers
the heater is off | the heater has been switched off
"""
DIFFERENT = """
the gate is open | the gate is closed
the plates are dirty | the plates are clean
the printer is online | the printer is not online
the gate is locked | the gate is unlocked
the customer is logged in | the customer is logged out
the mailbox is full | the mailbox has free space
shard 1 is empty | shard 2 is empty
the essay is written | the essay is reviewed
the essay is reviewed | the essay needs a review
the printer is online | the scanner is online
the test server is up | the production server is up
the database is running | the database backup is running
the database is up | the database is backed up
the app is deployed to staging | the app is deployed to production
the parcel is packed | the parcel is packed and posted
the order is paid | the order is partly paid
the backup is complete | the backup is almost complete
all the orders are paid | some of the orders are paid
the orders are paid | none of the orders are paid
the parcel is packed and posted | the parcel is neither packed nor posted
"""


def pairs(lines):
    return [tuple(line.split(" | ")) for line in lines.strip().splitlines()]


@pytest.fixture
def options():
    with Memory(":memory:", embedder=MODEL) as memory:
        yield memory.options


def link(options, id, start, final):
    options.create(f"do {id}", b"run", id=id, start_state=start, final_state=final)


@pytest.mark.parametrize(("one", "other"), pairs(SAME) + pairs(DIFFERENT))
def test_a_step_follows_a_rewording_and_not_a_near_miss(options, one, other):
    link(options, "first", "it is dawn", one)
    link(options, "second", other, "everyone goes home")
    link(options, "back", "the bell rings", other)
    link(options, "again", one, "a dog barks")
    is_same = (one, other) in pairs(SAME)

    assert options.plan("it is dawn", "everyone goes home").reached == is_same
    assert options.plan("the bell rings", "a dog barks").reached == is_same
    assert options.plan(one, other).reached == is_same


def test_both_ends_may_be_reworded_unless_a_threshold_is_given(options):
    link(options, "charge", "the phone's battery is flat", "the phone's battery is charged")
    link(options, "boot", "the phone battery has been recharged", "the phone is working")
    ends = "the phone's battery has run out", "the phone is up"

    plan = options.plan(*ends)

    assert (plan, plan.reached) == (["charge", "boot"], True)
    assert plan.similarity < 0.9
    assert not options.plan(*ends, similarity_thresh=0.9).reached


def test_a_given_threshold_is_the_only_test(options):
    link(options, "shut", "the gate is open", "the gate is closed")

    assert options.plan("the gate is open", "the gate is closed") == ["shut"]
    stay = options.plan("the gate is open", "the gate is closed", 0.7)
    assert (stay, stay.reached) == ([], True)


def test_a_step_is_not_skipped_because_its_ends_sound_alike(options):
    link(options, "start", "the app is stopped", "the app is started")
    link(options, "probe", "the app is started", "the app is healthy")

    assert options.plan("the app is down", "the app is healthy") == ["start", "probe"]


@pytest.mark.parametrize("detail", ["twice", "by card", "and shipped", "late", "online"])
def test_a_state_that_adds_a_detail_is_not_reached(options, detail):
    paid, detailed = "the order is paid", f"the order is paid {detail}"
    link(options, "pay", "it is dawn", paid)
    link(options, "next", detailed, "everyone goes home")

    assert not options.plan("it is dawn", detailed).reached
    assert not options.plan("it is dawn", "everyone goes home").reached
    assert not options.plan(paid, "everyone goes home").reached
    assert not options.plan(paid, detailed).reached
