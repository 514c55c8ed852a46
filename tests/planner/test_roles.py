import pytest

from planner import Catalog
from planner.roles import Roles, roles_among


@pytest.mark.parametrize(
    "user", ["user", "User", "HUMAN", "HumanMessage", "me", "Wim", "Ana Silva"]
)
@pytest.mark.parametrize(
    "assistant",
    [
        *("assistant", "AI", "AIMessage", "bot", "model", "support-bot", "ChatGPT", "gpt-4o"),
        *("claude-3-5-sonnet", "Claude Code", "gemini-2.5-pro", "meta-llama/Llama-3-8B", "o3-mini"),
    ],
)
def test_the_two_sides_of_a_chat_go_by_many_names(user, assistant):
    roles = roles_among([assistant, user, "system", "tool:search"])
    assert roles == Roles((user,), (assistant,), ("system", "tool:search"))


@pytest.mark.parametrize(
    "people",
    [["Claude", "Gemma"], ["Ai Weiwei", "Bo"], ["user 17", "user 18"], ["User Interface", "Abbot"]],
)
def test_people_have_no_role(people):
    assert roles_among(people) == Roles()


def test_a_name_that_people_have_too_is_a_model_only_beside_a_user():
    assert roles_among(["human", "Claude"]).assistants == ("Claude",)


def test_no_one_is_the_user_where_several_people_talk_to_a_bot():
    assert roles_among(["Ana", "Bo", "deploy bot"]) == Roles((), ("deploy bot",), ())


@pytest.mark.parametrize(
    ("actors", "name", "askers"),
    [
        (["user", "assistant"], None, ("user",)),
        (["user", "assistant"], "Wim", ("user",)),
        (["Ana Silva", "Bo"], "ana", ("Ana Silva",)),
        (["Ana Silva", "Bo"], None, ()),
        (["user", "Bo", "assistant"], "Wim", ("Wim",)),
        (["Ana", "assistant"], "Bo", ("Bo",)),
    ],
)
def test_who_is_asking(actors, name, askers):
    assert Catalog(actors=actors).askers(name) == askers
