"""Takes records from the caller to the store."""
