"""Tells the user of an assistant's chat from the assistant, and both from tools, by their names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from planner.text.english import word_set

_USERS = word_set("user human me prompter")
_ASSISTANTS = word_set("assistant ai bot chatbot model llm agent")
_MACHINES = word_set("system tool function ipython")
_MODELS = word_set("""
    gpt chatgpt openai anthropic copilot llama mistral mixtral codestral deepseek qwen grok codex
    perplexity smollm olmo glm
""")
# People have these names too, so they need a version after them, or a user beside them.
_MODELS_OR_PEOPLE = word_set("claude gemini gemma bard phi kimi opus sonnet haiku")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")


class Roles(NamedTuple):
    """The actors in each role. All others are people, or at least not known to be anything else."""

    users: tuple[str, ...] = ()
    assistants: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()  # system prompts and the output of tools


def roles_among(actors: Iterable[str]) -> Roles:
    """Where an assistant talks with one person only, that person is the user, by whatever name."""
    words = {actor: _words(actor) for actor in sorted(actors)}
    users = [actor for actor, name in words.items() if _is_user(name)]
    machines = [actor for actor, name in words.items() if not _MACHINES.isdisjoint(name[:1])]
    cast = {*users, *machines}
    others = {actor: name for actor, name in words.items() if name and actor not in cast}
    assistants = [actor for actor, name in others.items() if _is_assistant(name, bool(users))]
    if assistants and not users and len(others) == len(assistants) + 1:
        users = [actor for actor in others if actor not in assistants]
    return Roles(tuple(users), tuple(assistants), tuple(machines))


def nameless_actors(roles: Roles) -> tuple[str | None, ...]:
    """Those that name nobody: no actor at all, and users with a name like "user"."""
    return (None, *roles_among(roles.users).users)


def deciding_roles(actors: Iterable[str]) -> list[str]:
    """Those who may have a role, and two people. Further people cannot change `roles_among`."""
    possible, people = [], []
    for actor in actors:
        if not (name := _words(actor)):
            continue
        if _is_user(name) or name[0] in _MACHINES or _is_assistant(name, beside_user=True):
            possible.append(actor)
        else:
            people.append(actor)
    return possible + people[:2]


def _words(actor: str) -> list[str]:
    return [word.casefold() for word in _WORDS.findall(actor)]


def _is_user(name: list[str]) -> bool:
    """As in "user" and "HumanMessage". Not "user 17", who is one of many."""
    return bool(name) and name[0] in _USERS and name[1:] in ([], ["message"])


def _is_assistant(name: list[str], beside_user: bool) -> bool:
    if name[-1] == "message":
        name = name[:-1] or name
    versioned = any(map(str.isdigit, name))
    return (
        name[-1] in _ASSISTANTS  # "support bot", but not "Ai Weiwei"
        or name[0] == "assistant"
        or not _MODELS.isdisjoint(name)
        or (name[0] == "o" and name[1:2] != [] and name[1].isdigit())  # "o3-mini"
        or (name[0] in _MODELS_OR_PEOPLE and (versioned or (beside_user and len(name) == 1)))
        or name[:2] == ["claude", "code"]
    )
