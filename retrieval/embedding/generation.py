"""Detects that `reembed` has changed a store's model since a `Memory` opened it."""

from executors.drivers.steps import Steps
from executors.errors import ModelError, StoreError
from executors.forking import fork_safe_lock
from executors.stores.base import Store, View, generation_of
from planner.visibility import Viewer
from retrieval.embedding import identity
from retrieval.embedding.identity import Identity, Phase
from retrieval.embedding.models import Model

_TENANTS_KEPT = 16_384


class Generation:
    """The period between two changes of model. After it ends, any use of vectors raises."""

    def __init__(self, store: Store, model: Model | None) -> None:
        self.name: str | None = None  # from the first identity observed
        self._first: Identity | None = None
        self.identity: Identity | None = None  # the latest observed
        self._is_over = False  # kept, because every search asks and a probe is long to compare
        self._store, self._model = store, model
        self._epochs: dict[str, str] = {}  # by tenant: an epoch known to be in this generation
        self._lock = fork_safe_lock()

    @property
    def unfinished(self) -> bool:
        return identity.phase(self.identity) is not None

    def observe(self, stored: Identity | None) -> None:
        """Record an identity that was just read from the store."""
        if stored is not None and not identity.is_whole(stored):
            raise StoreError("the store is damaged: its note of its model is incomplete")
        with self._lock:
            if self.name is None:
                self.name = generation_of(stored)
            self._first = self._first or stored
            # A read that finishes late must not revive a generation that has ended.
            if self._is_foreign(stored) or not self._is_over:
                self.identity = stored or self.identity
                self._is_over = self.identity is not None and self._is_foreign(self.identity)

    def read(self, claim: Identity | None = None) -> Steps[Identity | None]:
        """Read and check the store's identity. A store that has none takes `claim`."""
        self.observe((yield from self._store.model(claim)))
        self.check()
        return self.identity

    def view(self, tenant: str, viewer: Viewer | None) -> Steps[View]:
        """A view whose vectors are of this generation.

        A change of model gives every tenant a new epoch, so a warm search need not read the model.
        """
        if self.unfinished:
            yield from self.read()
        view = yield from self._store.view(tenant, viewer)
        if self._epochs.get(tenant) != (epoch := view.version.epoch):
            yield from self.read()
            if len(self._epochs) >= _TENANTS_KEPT:
                self._epochs.clear()
            self._epochs[tenant] = epoch
        self.check()
        return view

    def check(self) -> None:
        """Raise if the latest identity shows that the model has changed or is changing."""
        if not (stored := self.identity):
            return
        ours = repr(self._model.name) if self._model else "ready vectors"
        if identity.phase(stored) is Phase.CLEARING:
            raise ModelError(
                f"reembed is moving the store to {stored['reembedding']['to']!r}, so {ours} cannot "
                "be used now: open it with embedder=None to search text only, or to run reembed "
                "again if that was interrupted"
            )
        if self._is_over:
            raise ModelError(
                f"reembed or a restore has moved the store to {stored['name']!r} since it was "
                f"opened for {ours}: open it again, with that model"
            )

    def _is_foreign(self, stored: Identity | None) -> bool:
        if generation_of(stored) != self.name:
            return True
        # A restored backup can bring another model with no `reembed`.
        first = self._first
        return bool(
            stored and first and not identity.phase(first) and stored["probe"] != first["probe"]
        )
