"""The words and rules that the graph and the tables share. Pure, and free of pydantic."""
