"""The routes, by subject. Each reads a request, calls the library, and shapes the answer."""
