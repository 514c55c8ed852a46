"""Embedding models, and the checks that keep one model's vectors in a store."""
