"""Brings a tenant's episodes up to date: first the threads' summaries, then the topics'."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from executors.drivers.steps import AwaitableError, Steps, call
from executors.errors import ModelError
from executors.records import Record
from executors.stores.rows import Row
from planner.checks import check_text, refusal
from planner.fields import MAX_TEXT_LENGTH
from planner.filters import having
from retrieval.backend import Backend
from retrieval.backend.records import TenantRecords
from retrieval.kinds.episodes import stored, upkeep
from retrieval.kinds.episodes.sentences import EpisodeText, central_sentences
from retrieval.kinds.episodes.settings import EpisodeSettings
from retrieval.kinds.episodes.survey import ThreadSurvey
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
    backend, tenant = operations.backend, operations.tenant
    steps = _consolidate(backend, (yield from backend.records(tenant)), summarise)
    return (yield from backend.locks.holding((tenant, "consolidate"), steps))


class _Job(NamedTuple):
    id: str
    sources: Sequence[str]
    thread: str | None  # None for a topic


def _consolidate(
    backend: Backend, records: TenantRecords, summarise: Summarise | None
) -> Steps[list[str]]:
    survey = ThreadSurvey()
    episodes = yield from upkeep.episodes_in(records, stored.THREADS)
    yield from records.scan(survey.add, having("thread", "$exists", True))
    threads, outdated = yield from call(survey.compare, episodes)
    # The episode of a thread that has only grown is still valid, and stays until it is replaced.
    yield from upkeep.remove_stale(records, outdated)
    settings, idf = backend.settings_of(EpisodeSettings), (yield from call(survey.idf))
    writer = _EpisodeWriter(backend, records, summarise, idf, settings.sentences)
    written = yield from writer.write(
        [_Job(stored.id_for(stored.THREADS, t), list(survey.threads[t]), t) for t in threads]
    )

    episodes = yield from upkeep.episodes_in(records, stored.THREADS)
    groups = yield from call(topics_of, episodes, idf, settings)
    topics = yield from upkeep.episodes_in(records, stored.TOPICS)
    jobs, obsolete = yield from call(_topic_work, groups, topics)
    yield from records.delete(obsolete)
    written += yield from writer.write(jobs)

    surviving = {row.id for row in (yield from records.with_ids(written))}
    return [id for id in written if id in surviving]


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


@dataclass(frozen=True)
class _EpisodeWriter:
    backend: Backend
    records: TenantRecords
    summarise: Summarise | None
    idf: Mapping[str, float]
    sentences: int

    def write(self, jobs: Sequence[_Job]) -> Steps[list[str]]:
        written: list[str] = []
        size = 1 if self.summarise else _BATCH
        for start in range(0, len(jobs), size):
            drafts = []
            for job in jobs[start : start + size]:
                if record := (yield from self._episode(job)):
                    drafts.append(Draft(record, None))
            # `put` checks too, but only afterwards: deleted text would be readable for a moment.
            rows = yield from rows_for(self.backend, drafts)
            stale = yield from upkeep.stale_among(self.records, rows)
            if rows := [row for row in rows if row.id not in stale]:
                yield from put(self.backend, self.records.tenant, rows)
                written += (row.id for row in rows)
        return written

    def _episode(self, job: _Job) -> Steps[Record | None]:
        """The job's record, or None if its sources have all been deleted or moved meanwhile."""
        rows = yield from self.records.with_ids(job.sources)
        sources = [row for row in rows if stored.thread_of(row) == job.thread]
        if not sources:
            return None
        sources.sort(key=lambda row: (row.time, row.position))
        text, quoted = yield from self._summary(job, sources)
        return (yield from call(stored.episode_record, job.id, text, sources, quoted))

    def _summary(self, job: _Job, sources: Sequence[Row]) -> Steps[EpisodeText]:
        if self.summarise is None:
            return (yield from call(central_sentences, sources, self.idf, self.sentences))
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
