"""A pytest plugin that divides the tests between the workers of `pytest -n 2 --dist loadgroup`.

A worker takes one group at a time. A file is a group, so that its fixtures are built once. All
tests on a sharded cluster are one group, so that only one worker starts the cluster's servers.
"""

import gc

import pytest

SHARDED = "sharded"
# These files take long, and would leave one worker idle if they came last.
SLOW_FILES = ("test_quality.py", "test_examples.py")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the marks
def pytest_collection_modifyitems(config, items):
    if not getattr(config.option, "loadgroup", False):
        return
    for item in items:
        file = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(SHARDED if _is_sharded(item) else file))
    items.sort(key=_turn)


def _is_sharded(item):
    """Whether the name of the test, its parameters or its fixtures mention a sharded store."""
    return any(SHARDED in name for name in (item.name, *item.fixturenames))


def _turn(item):
    # An idle cluster still takes CPU time, so it starts late. The planner's quick tests come last.
    is_planner = item.nodeid.startswith("tests/planner/")
    return is_planner, _is_sharded(item), item.path.name not in SLOW_FILES


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from scanning the imported frameworks again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
