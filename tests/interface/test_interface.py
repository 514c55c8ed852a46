"""Holds the public interface to the list in public.txt.

After adding a public name, an optional argument, a flag or a tool, run

    python -m tests.interface

and commit the lines that it adds. It refuses to drop a line or to change one incompatibly. A new
public module goes into `listing.MODULES` first, and a new class of result into `listing.REACHED`.
"""

import re

import pytest

from tests.interface.changes import breaking_changes, listed
from tests.interface.listing import MODULES, describe
from tests.test_examples import PAGES


@pytest.fixture(scope="module")
def current():
    return describe()


def test_nothing_listed_is_gone_or_changed_incompatibly(current):
    changes = breaking_changes(listed(), current)

    assert not changes, "\n".join(changes)


def test_everything_public_is_listed(current):
    unlisted = sorted(set(current) - set(listed()))

    assert not unlisted, "\n".join(["Run `python -m tests.interface` to list:", *unlisted])


def test_the_docs_import_only_listed_names(current):
    # architecture.md is for contributors, who work with internal names.
    text = "\n".join(page.read_text() for page in PAGES if page.name != "architecture.md")
    imports = re.findall(r"from ((?:planner|executors|retrieval)\S*) import (\w+(?:, \w+)*)", text)
    imported = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    named = set(re.findall(r"\bretrieval\.(?:integrations|kinds)\.\w+", text))

    assert imported - {re.search(r"[\w.]+\.\w+|$", line)[0] for line in current} == set()
    assert named - set(MODULES) == set()


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("m.f(a, *, b=1)", "m.f(a, c=2, *, d=3, b=1)", False),
        ("m.f(a, *, b)", "m.f(a=1, b=2)", False),
        ("m.f(a)", "m.g(a)", True),
        ("m.f(a)", "m.f(b)", True),
        ("m.f(a)", "m.f(a, b)", True),
        ("m.f(a)", "m.f(a, /)", True),
        ("m.f(a)", "m.f(*, a)", True),
        ("m.f(a, b)", "m.f(b, a)", True),
        ("m.f(a=1)", "m.f(a=2)", True),
        ("m.f(a=None)", "m.f(a)", True),
        ("m.f(*ids)", "m.f(first=1, *ids)", True),
        ("m.f(**options)", "m.f()", True),
        ("m.f()", "async m.f()", True),
        ("m.f()", "m.f is an attribute", True),
        ("m.E is a subclass of KeyError", "m.E is a subclass of ValueError", True),
        ("m.Mode.AUTO is 'auto'", "m.Mode.AUTO is 'AUTO'", True),
        ("tool t is a tool", "tool t is a tool\ntool t k is {}, optional", False),
        ("tool t is a tool", "tool t is a tool\ntool t k is {}, required", True),
        ("tool t is a tool", "tool t is a tool\ntool u is a tool\ntool u k is {}, required", False),
    ],
)
def test_which_changes_break_users(old, new, breaks):
    assert bool(breaking_changes(old.splitlines(), new.splitlines())) == breaks
