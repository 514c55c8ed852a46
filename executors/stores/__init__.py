"""The stores, and the per-tenant index that they share."""
