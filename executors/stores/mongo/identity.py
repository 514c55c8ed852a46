"""Reads and changes the identity of the store's embedding model."""

import json
from collections.abc import Mapping
from typing import Any

from pymongo import ReturnDocument

from executors.drivers.steps import Steps
from executors.stores.mongo.driver import Driver
from executors.stores.mongo.schema import SETTINGS

_PLACE = {"_id": "model"}


def read_identity(
    driver: Driver, claim: Mapping[str, Any] | None = None
) -> Steps[dict[str, Any] | None]:
    settings = driver.collection(SETTINGS)
    if claim is None:
        stored = yield from driver.call(settings.find_one, _PLACE)
    else:
        stored = yield from driver.call(
            settings.find_one_and_update,
            _PLACE,
            {"$setOnInsert": {"identity": json.dumps(claim)}},
            upsert=True,
            return_document=ReturnDocument.AFTER,
        )
    return dict(json.loads(stored["identity"])) if stored else None


def replace_identity(driver: Driver, old: Mapping[str, Any], new: Mapping[str, Any]) -> Steps[bool]:
    result = yield from driver.call(
        driver.collection(SETTINGS).update_one,
        _PLACE | {"identity": json.dumps(old)},
        {"$set": {"identity": json.dumps(new)}},
    )
    return bool(result.matched_count)
