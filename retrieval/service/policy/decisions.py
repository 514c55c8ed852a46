"""Puts a request to the policy, fails closed, and logs the decision."""

import json
import logging
from datetime import UTC, datetime
from typing import NamedTuple

from retrieval.service.keys import ApiKey
from retrieval.service.policy import Action, Policy, PolicyError

decision_log = logging.getLogger("recallplan.decisions")


class Decision(NamedTuple):
    allow: bool
    error: str | None = None  # why the policy could not decide


class Enquiry(NamedTuple):
    """All that a policy and the log learn. `route` is a template, so none of it is users' text."""

    key: ApiKey
    action: Action
    method: str
    route: str

    def as_input(self) -> dict[str, object]:
        key = self.key
        subject = {
            "key_id": key.id,
            "tenant": key.tenant,
            "user": key.user,
            "groups": key.groups,
            "role": key.role,
        }
        request = {"method": self.method, "route": self.route}
        return {"subject": subject, "action": self.action, "request": request}


async def evaluate(policy: Policy, enquiry: Enquiry) -> Decision:
    try:
        return Decision(await policy.allows(enquiry.as_input()))
    except PolicyError as error:
        return Decision(False, str(error))


async def decide(policy: Policy, enquiry: Enquiry) -> Decision:
    decision = await evaluate(policy, enquiry)
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    decision_log.info(json.dumps({"time": time, **decision._asdict(), **enquiry.as_input()}))
    return decision
