import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")

FOUR_THREADS = """
import ctypes, threading
from retrieval.service.allocator import share_one_heap

share_one_heap()
together = threading.Barrier(5)
for _ in range(4):
    threading.Thread(target=lambda: (bytearray(10_000), together.wait())).start()
together.wait()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.parametrize(("setting", "heaps"), [({}, 1), ({"MALLOC_ARENA_MAX": "3"}, 3)])
def test_threads_share_one_heap_unless_the_operator_says_otherwise(setting, heaps):
    others = {name: value for name, value in os.environ.items() if name != "MALLOC_ARENA_MAX"}

    done = subprocess.run(
        [sys.executable, "-c", FOUR_THREADS], env=others | setting, capture_output=True, check=True
    )

    assert done.stderr.count(b"Arena ") == heaps
