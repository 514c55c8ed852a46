"""Read-only passes over a collection that another program wrote."""
