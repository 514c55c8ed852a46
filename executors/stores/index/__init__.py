"""The in-process index of a tenant: derived from a store, and kept in step with it."""
