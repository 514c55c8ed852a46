"""Compares the listed interface with the current one. The lines are those of `listing`."""

import ast
import re
from pathlib import Path

LIST = Path(__file__).with_name("public.txt")


def listed():
    return LIST.read_text().splitlines()


def breaking_changes(old_lines, new_lines):
    """A message for each change that could break a program written against `old_lines`."""
    old, new = _by_name(old_lines), _by_name(new_lines)
    changes = [
        f"{line}  ->  {new.get(name, 'gone')}"
        for name, line in old.items()
        if name not in new or not _is_compatible(line, new[name])
    ]
    for name in new.keys() - old.keys():
        command_or_tool = " ".join(name.split()[:2])
        if new[name].endswith(", required") and command_or_tool in old:
            changes.append(f"new and required: {new[name]}")
    return changes


def _by_name(lines):
    # A class has a line for each of its bases, so there the base is part of the name.
    return {
        line if " is a subclass of " in line else re.split(r"\(| is ", line)[0]: line
        for line in lines
    }


def _is_compatible(old, new):
    if old == new:
        return True
    if not all(re.fullmatch(r"(async )?[\w.]+\(.*\)", line) for line in (old, new)):
        return False
    before, after = _parameters(old), _parameters(new)
    kept = all(
        name in after
        and position in (None, after[name][0])
        and default in (None, after[name][1])
        and by_keyword <= after[name][2]
        for name, (position, default, by_keyword) in before.items()
    )
    return kept and all(after[name][1] is not None for name in after.keys() - before.keys())


def _parameters(line):
    """For each parameter: its position or None, its default or None, and if a keyword gives it."""
    found = ast.parse(f"def f{line[line.index('(') :]}: pass").body[0].args
    positional = [*found.posonlyargs, *found.args]
    defaults = [None] * (len(positional) - len(found.defaults)) + found.defaults
    parameters = {
        each.arg: (position, default and ast.unparse(default), each in found.args)
        for position, (each, default) in enumerate(zip(positional, defaults, strict=True))
    }
    for each, default in zip(found.kwonlyargs, found.kw_defaults, strict=True):
        parameters[each.arg] = (None, default and ast.unparse(default), True)
    if found.vararg:
        parameters["*"] = (len(positional), "()", False)
    if found.kwarg:
        parameters["**"] = (None, "{}", False)
    return parameters
