"""Times recallplan beside its peers and against its targets: `python -m bench.compare`."""
