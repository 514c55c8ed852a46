"""Finds two mistakes for which OPA would refuse, but which regopy takes as merely undefined.

Under `not`, either would make a rule true, so a misspelt block list would let everyone in.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

_COMMENT_OR_STRING = re.compile(r'#.*|\["([\w-]+)"\]|"(?:\\.|[^"\\])*"|`[^`]*`')
_REFERENCE = re.compile(r"(?<![\w.])\w+(?:\.[\w-]+)*")
_IMPORT = re.compile(r"^\s*import\s+(data[\w.-]*)(?:\s+as\s+(\w+))?", re.MULTILINE)
_NEGATED = re.compile(r"\bnot\s+([^\n;}]*)")


def undefined_names(plan: Mapping[str, Any]) -> Iterator[str]:
    """Reads OPA's intermediate form, in which a variable is a number that a statement sets."""
    for function in plan["funcs"]["funcs"]:
        parts = list(_objects_in(function["blocks"]))
        read = {each["value"] for each in parts if each.get("type") == "local"}
        statements = [each["stmt"] for each in parts if "stmt" in each]
        places = (x.get(name) for x in statements for name in ("target", "result", "key", "value"))
        if read - {*function["params"], *(each for each in places if isinstance(each, int))}:
            yield f"the rule {'.'.join(function['path'][1:])} uses a name that is never defined"


def missing_data(
    modules: Iterable[str], data: Mapping[str, Any], plan: Mapping[str, Any]
) -> Iterator[str]:
    """Only where it is an operand under `not`. Elsewhere, OPA too takes it as undefined."""
    rules = [function["path"][1:] for function in plan["funcs"]["funcs"]]
    for source in modules:
        code = _COMMENT_OR_STRING.sub(lambda found: f".{found[1]}" if found[1] else "''", source)
        imports = {alias or path.split(".")[-1]: path for path, alias in _IMPORT.findall(code)}
        operations = (x for x in _NEGATED.findall(code) if not _REFERENCE.fullmatch(x.strip()))
        for reference in _REFERENCE.findall(" ".join(x.split(" with ")[0] for x in operations)):
            first, *rest = reference.split(".")
            root, *path = ".".join([imports.get(first, first), *rest]).split(".")
            is_rule = any(path[: len(rule)] == rule[: len(path)] for rule in rules)
            if root == "data" and not is_rule and not _has(data, path):
                name = ".".join(path)
                yield f"it reads data.{name}, which is no rule, and in no data.json or data.yaml"


def _has(data: object, path: Sequence[str]) -> bool:
    return not path or (
        isinstance(data, dict) and path[0] in data and _has(data[path[0]], path[1:])
    )


def _objects_in(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _objects_in(each)
