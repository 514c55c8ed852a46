"""Add what is new in the public interface to public.txt. Breaking changes are refused."""

import sys

from tests.interface.changes import LIST, breaking_changes, listed
from tests.interface.listing import describe

lines = describe()
if changes := breaking_changes(listed(), lines):
    sys.exit("\n".join(["These changes would break users' programs:", *changes]))
LIST.write_text("\n".join(lines) + "\n")
