"""Asks the operator's OPA server."""

import asyncio

import httpx

from retrieval.service.policy import RULE, PolicyError, PolicyInput

_TIMEOUT = 2.0  # seconds


class RemotePolicy:
    def __init__(self, url: str, token: str | None) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._client = httpx.AsyncClient(base_url=url, headers=headers)

    async def allows(self, input: PolicyInput) -> bool:
        try:
            async with asyncio.timeout(_TIMEOUT):
                response = await self._client.post(
                    f"/v1/data/{RULE}",
                    params={"strict-builtin-errors": "true"},
                    json={"input": input},
                )
            if response.status_code != httpx.codes.OK:
                raise PolicyError(f"the OPA server answered {response.status_code}")
            return response.json().get("result") is True
        except (httpx.HTTPError, TimeoutError, ValueError, AttributeError) as error:
            # Only the type, since a message may quote a password in the server's address.
            raise PolicyError(f"the OPA server failed: {type(error).__name__}") from None

    async def close(self) -> None:
        await self._client.aclose()
