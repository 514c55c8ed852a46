"""The in-process index, which answers passes from a table of all of a tenant's records."""
