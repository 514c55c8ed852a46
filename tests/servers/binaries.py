"""Find the programs that tests run, fetching them from conda-forge when PATH has none."""

import asyncio
import fcntl
import functools
import os
import shutil
from pathlib import Path
from typing import Literal

Program = Literal["mongod", "mongos", "opa", "helm"]

# Unpinned, so each platform gets the newest build it has.
_PACKAGES = {"mongod": "mongodb", "mongos": "mongodb", "opa": "opa", "helm": "kubernetes-helm"}


class BinaryUnavailableError(RuntimeError):
    """A program is not on PATH and could not be fetched."""


def find(program: Program) -> Path:
    """Return the path of `program`: the one on PATH, else the cached conda-forge build."""
    if on_path := shutil.which(program):
        return Path(on_path)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "recallplan" / _PACKAGES[program]
    failure = _ensure_installed(prefix)
    path = prefix / "bin" / program
    if failure or not path.exists():
        raise BinaryUnavailableError(
            f"{program} is not on PATH, and conda-forge did not supply it "
            f"({failure or f'{path} is missing'}). Put it on PATH, or install py-rattler "
            "and run again with network access."
        ) from failure
    return path


@functools.cache
def _ensure_installed(prefix: Path) -> Exception | None:
    """Install once. A failure is returned so that it is cached, and costs one timeout."""
    # Conda packages embed their prefix, so they cannot be built aside and renamed into
    # place. A marker written last tells a whole installation from an interrupted one.
    complete = prefix / ".complete"
    if complete.exists():
        return None
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(prefix, downloads=prefix.with_name("conda")))
                complete.touch()
    except Exception as error:  # rattler's errors share no narrower base
        return error
    return None


async def _install(prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [prefix.name],
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
