"""Lets a server count what the library does for one request, on whichever thread it happens."""

from contextvars import ContextVar

from executors.response import Response


class Observer:
    """Ignores every event. The methods of a subclass must be quick and thread-safe."""

    def searched(self, response: Response) -> None: ...

    def store_retried(self) -> None: ...

    def store_failed(self) -> None: ...


observer: ContextVar[Observer] = ContextVar("observer", default=Observer())  # noqa: B039
