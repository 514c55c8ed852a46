"""Imports regopy so that it shares the process's C++ allocator.

Its Linux wheel has an `operator new` of its own, while the C++ runtime that numpy has loaded keeps
the usual one. Memory that crosses between them is then never freed: 12 KB for each decision. With
the runtime's symbols made global first, regopy binds to those instead.
"""

import ctypes
import sys
from contextlib import suppress

from retrieval.extras import require

if sys.platform == "linux":
    with suppress(OSError):  # regopy's own import then says what is missing
        ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)

regopy = require("regopy", "service")
