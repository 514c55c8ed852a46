"""Evaluates a bundle of Rego and data files in this process."""

import json
import math
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from cachetools import TTLCache

from planner.errors import InputError
from retrieval.service.policy import PACKAGE, RULE, Action, PolicyError, PolicyInput
from retrieval.service.policy.engine import regopy
from retrieval.service.policy.mistakes import missing_data, undefined_names

DEFAULT_POLICY = Path(__file__).with_name("authz.rego")

_DATA_FILES = ("data.json", "data.yaml", "data.yml")
_CACHED_DECISIONS = 10_000
_CACHE_SECONDS = 1.0  # for an operator's policy, which unlike ours may read the clock
_MESSAGE = re.compile(r"\(errormsg \d+:(.*)\)")
_OFFSET = re.compile(r"\.rego\|(\d+)\|")
_TRIAL = {"subject": {"role": "reader", "groups": []}, "action": Action.CONNECT}


class EmbeddedPolicy:
    """A decision is too quick to be worth a thread, and the interpreter is not thread-safe."""

    def __init__(self, bundle: Path) -> None:
        seconds = math.inf if bundle == DEFAULT_POLICY else _CACHE_SECONDS
        self._decided: TTLCache[str, bool] = TTLCache(_CACHED_DECISIONS, seconds)
        self._interpreter = regopy.Interpreter()
        self._interpreter.log_level = regopy.LogLevel.NONE
        # Otherwise a failed built-in is merely undefined, and `not denied` would then be true.
        self._interpreter.strict_built_in_errors = True
        modules: list[str] = []
        data: dict[str, Any] = {}
        with _blaming(str(bundle)):
            files = list(_files(bundle))
        for name, content in files:
            with _blaming(f"{name} in {bundle}", content):
                if name.suffix == ".rego":
                    modules.append(content.decode("utf-8-sig"))
                    self._interpreter.add_module(str(name), modules[-1])
                else:
                    _merge(data, name, content)
        with _blaming(str(bundle)):
            self._interpreter.add_data_json(json.dumps(data, ensure_ascii=False, default=str))
            self._compiled = self._interpreter.build(None, [RULE, PACKAGE])
            if self._evaluate(PACKAGE, _TRIAL) is None:
                raise PolicyError(f"it has no package {PACKAGE.replace('/', '.')}")
            plan = self._plan()
            for mistake in (*undefined_names(plan), *missing_data(modules, data, plan)):
                raise PolicyError(mistake)

    async def allows(self, input: PolicyInput) -> bool:
        if (allow := self._decided.get(key := json.dumps(input))) is None:
            allow = self._decided[key] = self._evaluate(RULE, input) is True
        return allow

    def _plan(self) -> Any:
        with TemporaryDirectory() as folder:
            self._interpreter.save_bundle(saved := f"{folder}/bundle", self._compiled)
            return json.loads(Path(saved, "plan.json").read_bytes(), strict=False)

    def _evaluate(self, path: str, input: PolicyInput) -> object:
        """None if it is undefined."""
        try:
            # The interpreter compares strings as they are spelt, so escapes would not match.
            self._interpreter.set_input_term(json.dumps(input, ensure_ascii=False))
            output = self._interpreter.query_bundle_entrypoint(self._compiled, path)
        except (regopy.RegoError, ValueError) as error:
            raise PolicyError(_cause(error)) from None
        if not output.ok():
            raise PolicyError("rules conflict, or a built-in function failed or is not supported")
        return next(iter(output[0].expressions), None)


_LOADING_ERRORS = (
    *(PolicyError, regopy.RegoError),
    *(OSError, EOFError, ValueError, tarfile.TarError, yaml.YAMLError),
)


@contextmanager
def _blaming(culprit: str, content: bytes = b"") -> Iterator[None]:
    try:
        yield
    except _LOADING_ERRORS as error:
        if content and (place := _OFFSET.search(str(error))):
            culprit += f", line {len(content[: int(place[1]) + 1].splitlines())}"
        raise InputError(f"OPA_BUNDLE_PATH: cannot use {culprit}: {_cause(error)}") from None


def _files(bundle: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if bundle.is_dir():
        for path in sorted(bundle.rglob("*")):
            if _is_wanted(name := PurePosixPath(path.relative_to(bundle).as_posix())):
                yield name, path.read_bytes()
    elif bundle.suffix == ".rego":
        yield PurePosixPath(bundle.name), bundle.read_bytes()
    else:
        with tarfile.open(bundle) as archive:
            for member in archive:
                name = PurePosixPath(member.name.lstrip("/"))
                if _is_wanted(name) and (file := archive.extractfile(member)):
                    yield name, file.read()


def _is_wanted(name: PurePosixPath) -> bool:
    # Kubernetes keeps a second copy of each mounted file in a hidden folder.
    if any(part.startswith(".") for part in name.parts) or name.name.endswith("_test.rego"):
        return False
    return name.suffix == ".rego" or name.name in _DATA_FILES


def _merge(data: dict[str, Any], name: PurePosixPath, content: bytes) -> None:
    """As in OPA, a file's folder is its place in `data`."""
    value = json.loads(content) if name.suffix == ".json" else yaml.safe_load(content)
    for folder in reversed(name.parent.parts):
        value = {folder: value}
    _add(data, value)


def _add(data: object, more: object) -> None:
    if not (isinstance(data, dict) and isinstance(more, dict)):
        raise ValueError("it is not an object, or sets a value that another file has set")
    for key, value in more.items():
        if key in data:
            _add(data[key], value)
        else:
            data[key] = value


def _cause(error: Exception) -> str:
    if isinstance(error, tarfile.ReadError):
        return "it is not a folder, a .tar.gz or a .rego file"
    text = error.doc if isinstance(error, json.JSONDecodeError) else str(error)
    return found[1] if (found := _MESSAGE.search(text)) else str(error)
