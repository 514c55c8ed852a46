"""Records in memory as numbered rows and columns. Every search ranks rows of such a table."""
