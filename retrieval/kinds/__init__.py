"""Memory beyond events and documents. Each module is imported when it is first used."""
