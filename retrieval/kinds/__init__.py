"""Memory beyond events and documents: a folder for each kind, and its entry in `registry`."""
