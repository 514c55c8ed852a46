"""Refuses requests that another site's page sent, directly or by rebinding its name to us."""

import re
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address

from fastapi import HTTPException

from planner.checks import brief
from retrieval.service.settings import ServiceSettings

_PORT = re.compile(r":[0-9]+$")


def check_host_and_origin(headers: Mapping[str, str], settings: ServiceSettings) -> None:
    host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
    if not _is_ours(_name_in(host), settings):
        detail = f"the host {brief(host)} is not in the service's allowed_hosts"
        raise HTTPException(HTTPStatus.MISDIRECTED_REQUEST, detail)
    allowed = (each.lower().rstrip("/") for each in settings.allowed_origins)
    if origin and origin.partition("://")[2] != host and origin not in allowed:
        detail = f"the origin {brief(origin)} is not in the service's allowed_origins"
        raise HTTPException(HTTPStatus.FORBIDDEN, detail)


def _is_ours(name: str, settings: ServiceSettings) -> bool:
    if _is_loopback(name):
        return True
    if settings.allowed_hosts:
        return name in (_name_in(each.lower()) for each in settings.allowed_hosts)
    return not _is_loopback(settings.host)  # on a network, its names cannot be known


def _name_in(host: str) -> str:
    return _PORT.sub("", host).strip("[]")


@lru_cache(64)
def _is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
