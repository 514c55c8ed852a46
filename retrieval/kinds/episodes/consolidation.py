"""Brings a tenant's episodes up to date: first the threads' summaries, then the topics'.

Records of each access are summarised apart, down to their term statistics. A viewer sees all or
none of them, so a viewer's run does a part of the owner's, and leaves the rest alone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from executors.drivers.steps import AwaitableError, Steps, call
from executors.errors import ModelError
from executors.records import Record
from executors.stores.rows import Row
from planner.checks import check_text, refusal
from planner.fields import MAX_TEXT_LENGTH
from planner.filters import having
from planner.roles import Roles, roles_among
from planner.text.tokenizer import terms
from retrieval.backend import TenantStore
from retrieval.embedding.models import Reads
from retrieval.kinds.episodes import stored, upkeep
from retrieval.kinds.episodes.sentences import EpisodeText, central_sentences
from retrieval.kinds.episodes.settings import EpisodeSettings
from retrieval.kinds.episodes.stored import Readership
from retrieval.kinds.episodes.topics import topics_of
from retrieval.operations import Operations
from retrieval.writing.drafts import Draft
from retrieval.writing.writes import put, rows_for

Summarise = Callable[[list[Record]], str | Awaitable[str]]

_BATCH = 64  # default summaries in one write; a model's are costly, so each is saved at once


def consolidate(operations: Operations, summarise: Summarise | None = None) -> Steps[list[str]]:
    """Return the ids of the episodes written."""
    if summarise is not None and not callable(summarise):
        raise refusal("summarise", "a function from records to text", summarise)
    store = operations.store
    return (yield from store.locked(_consolidate(store, summarise), "consolidate"))


class _Job(NamedTuple):
    id: str
    sources: Sequence[str]
    thread: str | None  # None for a topic


def _consolidate(store: TenantStore, summarise: Summarise | None) -> Steps[list[str]]:
    surveys = defaultdict[Readership, _ThreadSurvey](_ThreadSurvey)

    def survey(rows: Iterable[Row]) -> None:
        for access, alike in _by_access(rows).items():
            surveys[access].add(alike)

    episodes = yield from _episodes(store, stored.THREADS)
    yield from store.scan(survey, having("thread", "$exists", True))
    topics = yield from _episodes(store, stored.TOPICS)
    reads = yield from store.backend.vectoriser.reads()
    writers, written = list[_EpisodeWriter](), list[str]()
    for access in dict.fromkeys((*surveys, *episodes, *topics)):
        found = surveys[access]
        idf = yield from call(found.idf)
        writers.append(
            writer := _EpisodeWriter(store, access, summarise, idf, found.roles(), reads)
        )
        written += yield from writer.update_threads(found, episodes[access])

    episodes = yield from _episodes(store, stored.THREADS)
    topics = yield from _episodes(store, stored.TOPICS)
    for writer in writers:
        written += yield from writer.update_topics(episodes[writer.access], topics[writer.access])
    if not written:
        yield from store.confirm()

    surviving = {row.id for row in (yield from store.with_ids(written))}
    return [id for id in written if id in surviving]


def _episodes(store: TenantStore, prefix: str) -> Steps[defaultdict[Readership, list[Row]]]:
    return (yield from call(_by_access, (yield from upkeep.episodes_in(store, prefix))))


def _by_access(rows: Iterable[Row]) -> defaultdict[Readership, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[Readership.of(row)].append(row)
    return grouped


def _topic_work(groups: list[list[Row]], topics: list[Row]) -> tuple[list[_Job], list[str]]:
    """The topics to write, and the ids of those to remove."""
    wanted = {stored.joint_fingerprint(map(stored.fingerprint, each)): each for each in groups}
    existing = {stored.Citation.of(row).fingerprint: row.id for row in topics}
    jobs = [
        _Job(stored.id_for(stored.TOPICS, group[0].id), [row.id for row in group], None)
        for digest, group in wanted.items()
        if digest not in existing
    ]
    return jobs, [id for digest, id in existing.items() if digest not in wanted]


class _ThreadSurvey:
    """Collects fingerprints and term frequencies of the threads' records that have one access."""

    def __init__(self) -> None:
        self.threads: dict[str, dict[str, str]] = {}  # thread -> record id -> fingerprint
        self._frequencies: Counter[str] = Counter()
        self._actors: set[str] = set()

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if thread := stored.thread_of(row):
                self.threads.setdefault(thread, {})[row.id] = stored.fingerprint(row)
                self._frequencies.update(set(row.terms.split()))
                self._actors.add(row.actor or "")

    def idf(self) -> dict[str, float]:
        """Each term's inverse document frequency. Speakers' names get 0: they are not a topic."""
        records = sum(map(len, self.threads.values()))
        idf = {term: math.log1p(records / n) for term, n in self._frequencies.items()}
        return idf | {term: 0.0 for actor in self._actors for term in terms(actor)}

    def roles(self) -> Roles:
        return roles_among(filter(None, self._actors))

    def compare(self, episodes: Iterable[Row], access: Readership) -> tuple[list[_Job], list[Row]]:
        """The episodes to write, and the stored ones that are not up to date."""
        outdated = {row.id: row for row in episodes}
        waiting = []
        for thread, records in self.threads.items():
            old = outdated.get(id := stored.thread_id(thread, access))
            current = stored.joint_fingerprint(records.values())
            if old and stored.Citation.of(old).fingerprint == current:
                del outdated[old.id]
            else:
                waiting.append(_Job(id, list(records), thread))
        return waiting, list(outdated.values())


@dataclass(frozen=True)
class _EpisodeWriter:
    """Writes the episodes that have one access."""

    store: TenantStore
    access: Readership
    summarise: Summarise | None
    idf: Mapping[str, float]
    roles: Roles
    reads: Reads | None

    def update_threads(self, survey: _ThreadSurvey, episodes: list[Row]) -> Steps[list[str]]:
        jobs, outdated = yield from call(survey.compare, episodes, self.access)
        # The episode of a thread that has only grown is still valid, and stays until replaced.
        yield from upkeep.remove_stale(self.store, outdated)
        return (yield from self._write(jobs))

    def update_topics(self, episodes: list[Row], topics: list[Row]) -> Steps[list[str]]:
        groups = yield from call(topics_of, episodes, self.idf, self._settings, self.reads)
        jobs, obsolete = yield from call(_topic_work, groups, topics)
        yield from self.store.delete(obsolete)
        return (yield from self._write(jobs))

    @property
    def _settings(self) -> EpisodeSettings:
        return self.store.backend.settings_of(EpisodeSettings)

    def _write(self, jobs: Sequence[_Job]) -> Steps[list[str]]:
        written: list[str] = []
        size = 1 if self.summarise else _BATCH
        for start in range(0, len(jobs), size):
            drafts = []
            for job in jobs[start : start + size]:
                if record := (yield from self._episode(job)):
                    drafts.append(Draft(record, None))
            rows = yield from rows_for(self.store.backend, drafts)
            # `put` checks the sources only after writing, which would briefly expose deleted text.
            stale = yield from upkeep.stale_among(self.store, rows)
            if rows := [row for row in rows if row.id not in stale]:
                yield from put(self.store.unrestricted(), rows)  # or it would become the viewer's
                written += (row.id for row in rows)
        return written

    def _episode(self, job: _Job) -> Steps[Record | None]:
        """The job's record, or None if its sources have all gone, or changed thread or access."""
        rows, place = (yield from self.store.with_ids(job.sources)), (job.thread, self.access)
        sources = [row for row in rows if (stored.thread_of(row), Readership.of(row)) == place]
        if not sources:
            return None
        sources.sort(key=lambda row: (row.time, row.position))
        text, quoted = yield from self._summary(job, sources)
        return (yield from call(stored.episode_record, job.id, text, sources, quoted))

    def _summary(self, job: _Job, sources: Sequence[Row]) -> Steps[EpisodeText]:
        if self.summarise is None:
            most = self._settings.sentences
            return (
                yield from call(central_sentences, sources, self.idf, most, self.roles, self.reads)
            )
        originals = yield from call(lambda: [row.record() for row in sources])
        try:
            text = cast(object, (yield from call(self.summarise, originals)))
            return EpisodeText(check_text("its result", text, MAX_TEXT_LENGTH))
        except AwaitableError:
            raise
        except Exception as error:
            subject = f"thread {job.thread!r}" if job.thread else "a topic"
            raise ModelError(
                f"summarise failed on {subject}: {type(error).__name__}: {error}. "
                "The summaries finished before it are kept"
            ) from error
