"""Finds two mistakes for which OPA would refuse, but which regopy takes as merely undefined.

Under `not`, either would make a rule true, so a misspelt block list would let everyone in.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_COMMENT_OR_STRING = re.compile(r'#.*|"(?:\\.|[^"\\])*"|`[^`]*`')
_PACKAGE = re.compile(r"^\s*package\s+(\w+)", re.MULTILINE)
_DATA = re.compile(r"(?<![\w.])data((?:\.\w+)+)")


def undefined_names(plan: Mapping[str, Any]) -> Iterator[str]:
    """Reads OPA's intermediate form, in which a variable is a number that a statement sets."""
    for function in plan["funcs"]["funcs"]:
        parts = list(_objects_in(function["blocks"]))
        read = {each["value"] for each in parts if each.get("type") == "local"}
        statements = [each["stmt"] for each in parts if "stmt" in each]
        places = (x.get(name) for x in statements for name in ("target", "result", "key", "value"))
        if read - {*function["params"], *(each for each in places if isinstance(each, int))}:
            yield f"the rule {'.'.join(function['path'][1:])} uses a name that is never defined"


def missing_data(modules: Iterable[str], data: Mapping[str, Any]) -> Iterator[str]:
    code = _COMMENT_OR_STRING.sub("", "\n".join(modules))
    packages = set(_PACKAGE.findall(code))
    for reference in _DATA.findall(code):
        path, value = reference.split(".")[1:], data
        for key in path if path[0] not in packages else ():
            if not (isinstance(value, Mapping) and key in value):
                yield f"it reads data{reference}, which no data.json or data.yaml has"
                break
            value = value[key]


def _objects_in(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _objects_in(each)
