"""`recallplan serve`: a memory over HTTP and MCP. docs/service.md describes it.

A request passes `gate.py`, which checks its key, the limits and the policy. A function in `routes/`
then calls the library on the caller's view of the memory. Nothing here is public Python API.
"""
