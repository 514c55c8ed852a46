"""`memory.options`, with an event in the outbox for each creation and update."""

from collections.abc import Callable
from dataclasses import dataclass

from executors.drivers.steps import Steps
from retrieval.kinds.options import Options
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.stored import Fields, StoredOption
from retrieval.operations import Operations
from retrieval.operations.parts import Awaited
from retrieval.service.events.outbox import EventType, Outbox


class RecordedOptions(Options[Awaited]):
    def __init__(self, operations: Operations, outbox: Outbox) -> None:
        super().__init__(operations)
        self._outbox = outbox

    @property
    def _repository(self) -> OptionRepository:
        return _RecordingRepository(**vars(self._store), outbox=self._outbox)


@dataclass(frozen=True, kw_only=True)
class _RecordingRepository(OptionRepository):
    """`create`, `update` and `observe` all write through these two methods."""

    outbox: Outbox

    def put(self, option: StoredOption) -> Steps[None]:
        def stored() -> Steps[StoredOption]:
            yield from OptionRepository.put(self, option)
            return option

        yield from self.outbox.recording(EventType.CREATED, self.tenant, option.id, stored())

    def edit(
        self, id: str, change: Callable[[StoredOption], Fields], description: str | None = None
    ) -> Steps[StoredOption]:
        editing = super().edit(id, change, description)
        return self.outbox.recording(EventType.UPDATED, self.tenant, id, editing)
