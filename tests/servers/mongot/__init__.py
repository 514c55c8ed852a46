"""A strict stand-in for mongot, the process behind `$search` and `$vectorSearch`.

mongod forwards those stages almost unchecked, so this package applies mongot's rules. What it
does not model it refuses as unsupported. Where mongot silently finds nothing, so does it.

It shows that a query is well formed and that lag and outages are handled. It says nothing about
recall or speed: vector search is always exact, and the analyzers only approximate Lucene's.
"""

from tests.servers.mongot.catalog import Status
from tests.servers.mongot.stand_in import StandIn

__all__ = ["StandIn", "Status"]
