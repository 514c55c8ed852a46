"""Keeps the service's memory from creeping up as work moves between its threads."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """By default glibc gives each thread a heap, and what is freed there is lost to the others.

    Call this before threads start. An operator's own MALLOC_ARENA_MAX is left as it is.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
