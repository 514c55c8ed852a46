"""Takes a search from its request to the store and back."""
