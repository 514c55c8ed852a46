"""Tools for those who work on recallplan: fitting its weights, and timing it."""
