"""A process's resident memory, as Linux reports it. A MB is 2**20 bytes."""

from pathlib import Path


def resident_mb(process: int | str = "self") -> float:
    return _status_mb("VmRSS", process)


def peak_mb() -> float:
    # Not getrusage: there a new process starts with the peak of its parent.
    return _status_mb("VmHWM")


def _status_mb(name: str, process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition(f"{name}:")[2].split()[0]) / 1024
