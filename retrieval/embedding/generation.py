"""Holds a `Memory` to the model that its store had when it was opened."""

import threading

from cachetools import LRUCache

from executors.drivers.steps import Steps
from executors.errors import ModelError, StoreError
from executors.stores.base import Store, View, epoch_of, generation_of
from retrieval.embedding import identity
from retrieval.embedding.identity import Identity, Phase
from retrieval.embedding.models import Model

_TENANTS_KEPT = 16_384


class Generation:
    """The time between two changes of model. Once it is over, vectors are refused for good."""

    def __init__(self, store: Store, model: Model | None) -> None:
        self.name: str | None = None  # set by the first identity that is noticed
        self.identity: Identity | None = None  # the latest
        self._store, self._model = store, model
        self._epochs: LRUCache[str, str] = LRUCache(_TENANTS_KEPT)  # known to lie within it
        self._lock = threading.Lock()

    @property
    def unfinished(self) -> bool:
        return identity.phase(self.identity) is not None

    def notice(self, stored: Identity | None) -> None:
        if stored is not None and not identity.is_whole(stored):
            raise StoreError("the store is damaged: its note of its model is incomplete")
        with self._lock:
            if self.name is None:
                self.name = generation_of(stored)
            # A slow read must not bring back a generation that is over.
            if generation_of(stored) != self.name or not self._is_over():
                self.identity = stored or self.identity

    def read(self, claim: Identity | None = None) -> Steps[Identity | None]:
        """The store's identity, or raise if its vectors are not of this generation."""
        self.notice((yield from self._store.model(claim)))
        self.check()
        return self.identity

    def view(self, tenant: str) -> Steps[View]:
        """A view whose vectors are of this generation.

        A change of model gives every tenant a new epoch, so a warm search need not read the model.
        """
        if self.unfinished:
            yield from self.read()
        view = yield from self._store.view(tenant)
        with self._lock:
            known = self._epochs.get(tenant) == epoch_of(view)
        if not known:
            yield from self.read()
            with self._lock:
                self._epochs[tenant] = epoch_of(view)
        self.check()
        return view

    def check(self) -> None:
        """Raise, if what was last read of the store gives cause."""
        if not (stored := self.identity):
            return
        ours = repr(self._model.name) if self._model else "ready vectors"
        if identity.phase(stored) is Phase.CLEARING:
            raise ModelError(
                f"reembed is moving the store to {stored['reembedding']['to']!r}, so {ours} cannot "
                "be used now: open it with embedder=None to search text only, or to run reembed "
                "again if that was interrupted"
            )
        if self._is_over():
            raise ModelError(
                f"reembed has moved the store to {stored['name']!r} since it was opened for "
                f"{ours}: open it again, with that model"
            )

    def _is_over(self) -> bool:
        return self.identity is not None and generation_of(self.identity) != self.name
