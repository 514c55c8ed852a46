"""Adapters to agent frameworks and models. Each module imports only what it adapts."""
