"""Credits a trajectory to the option that it used, or creates an option from it."""

from contextlib import suppress

from executors.drivers.steps import Steps, call
from planner.checks import refusal
from retrieval.kinds.options import rules
from retrieval.kinds.options.checks import check_id
from retrieval.kinds.options.lease import leased
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.stored import Fields, StoredOption, outcome_fields, renewal_fields
from retrieval.kinds.options.trajectory import Trajectory, novelty, outcome_of, recognised
from retrieval.operations import NotFoundError
from retrieval.writing.drafts import new_id


def observe(
    repository: OptionRepository, trajectory: Trajectory, settings: OptionSettings
) -> Steps[StoredOption | None]:
    if not isinstance(trajectory, Trajectory):
        raise refusal("trajectory", "a Trajectory", trajectory)
    reward, success = outcome_of(trajectory, settings)
    now = repository.backend.now()

    def credit(old: StoredOption) -> Fields:
        outcomes = rules.learnt(old.outcomes, reward, success, settings.alpha)
        return outcome_fields(outcomes) | renewal_fields(old, now)

    if trajectory.description is None:
        return (yield from repository.edit(check_id(trajectory.option_id), credit))

    fields = yield from repository.fields(vars(trajectory))
    fields |= outcome_fields(rules.learnt(None, reward, success, settings.alpha))
    seen = yield from repository.draft(new_id(), trajectory.description, fields)

    def match() -> Steps[StoredOption | None]:
        """The option to credit: a known one, or `seen` if that is worth keeping."""
        known = yield from repository.comparable()
        if same := (yield from call(recognised, seen, known, settings)):
            return same
        worth = rules.worth_keeping(reward, (yield from call(novelty, seen, known)), settings)
        return seen if worth else None

    def match_or_create() -> Steps[StoredOption | None]:
        if (option := (yield from match())) is seen:  # checked again under the lease
            yield from repository.put(seen)
        return option

    while True:
        if (option := (yield from match())) is seen:
            option = yield from leased(repository.backend, repository.tenant, match_or_create())
        if option is None or option is seen:
            return option
        with suppress(NotFoundError):  # it was removed meanwhile
            return (yield from repository.edit(option.id, credit))
