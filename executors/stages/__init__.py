"""The pure steps of a search, from the pooled rows to the response. `rounds` calls them."""
