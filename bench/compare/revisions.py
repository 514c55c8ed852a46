"""Loads an earlier commit of this project beside the working tree, in the same process."""

import re
import subprocess
import sys
from dataclasses import dataclass
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from bench.compare.results import OURS

REPOSITORY = Path(__file__).parents[2]

_PACKAGES = ("planner", "executors", "retrieval")
# A package's name in an import, or at the start of a string that names a module.
_PACKAGE_NAME = re.compile(rf'(from |")({"|".join(_PACKAGES)})(?=[."]| import )')


@dataclass(frozen=True)
class Revision:
    """The working tree, or a commit that `export` has put into `folder`."""

    commit: str = ""
    folder: Path = REPOSITORY

    @property
    def name(self) -> str:
        return f"{OURS} at {self.commit}" if self.commit else OURS

    def package_name(self, package: str) -> str:
        return f"{package}_{self.commit}" if self.commit else package

    def load(self, package: str) -> Any:
        """Import one of the three packages. Only its public names are alike in all revisions."""
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        return import_module(self.package_name(package))


CURRENT = Revision()


def resolve(revision: str) -> str:
    """The short hash of the commit that a branch, tag or hash names."""
    try:
        found = _git("rev-parse", "--short", "--verify", f"{revision}^{{commit}}")
    except subprocess.CalledProcessError:
        raise ValueError(f"{revision!r} is not a commit of {REPOSITORY}") from None
    return found.decode().strip()


def export(commit: str, folder: Path) -> None:
    """Unpack a commit's packages, with its hash added to their names and in their imports."""
    with ZipFile(BytesIO(_git("archive", "--format=zip", commit, *_PACKAGES))) as archive:
        archive.extractall(folder)
    for package in _PACKAGES:
        (folder / package).rename(folder / Revision(commit).package_name(package))
    for module in folder.rglob("*.py"):
        source = module.read_text(encoding="utf-8")
        module.write_text(_PACKAGE_NAME.sub(rf"\1\2_{commit}", source), encoding="utf-8")


def _git(*arguments: str) -> bytes:
    command = ["git", "-C", str(REPOSITORY), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout
