"""Lists and calls a door's tools with the official client, in two protocol versions."""

import asyncio
import os
import sys
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

VERSIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


async def check(url: str, mode: str, version: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['USHER_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == version, client.protocol_version
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert "runs_list" in names and "runs_stop" not in names, names
        read = await client.call_tool("runs_list")
        assert not read.is_error and read.structured_content["outcome"] == "ran", read
        write = await client.call_tool("runs_stop", {"id": "a"})
        assert write.is_error and write.structured_content["outcome"] == "denied", write
    print(f"MCP {version}: {len(names)} tools listed, a read ran, a write was denied")


async def check_confirmation(url: str, playground: str, mode: str) -> None:
    """A person confirms the assistant's write in the playground."""
    headers = {"Authorization": f"Bearer {os.environ['ASSISTANT_TOKEN']}"}
    of_page = {
        "Authorization": f"Bearer {parse_qs(urlsplit(playground).query)['token'][0]}"
    }
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
        httpx2.AsyncClient(
            headers=of_page,
            trust_env=False,
            base_url=urljoin(playground, "/playground/"),
        ) as page,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        assert "request-status" in [
            tool.name for tool in (await client.list_tools()).tools
        ]
        write = await client.call_tool(
            "config_set", {"setting": "intake", "value": "mention", "scope": "person"}
        )
        assert (
            not write.is_error
            and "call request-status" in write.structured_content["text"]
        ), write
        offer = (await page.get("messages", params={"person": "local:lead"})).json()[
            "posts"
        ][-1]
        press = {
            "person": "local:lead",
            "message": offer["id"],
            "button": {"offer": "run"},
        }
        (await page.post("presses", json=press)).raise_for_status()
        result = await client.call_tool(
            "request-status", {"id": write.structured_content["id"]}
        )
        assert (
            not result.is_error
            and "approved by local:lead" in result.structured_content["text"]
        ), result
    print(f"MCP {mode}: a write waited for a click, and its result was read")


if __name__ == "__main__":
    for mode, version in VERSIONS.items():
        asyncio.run(check(sys.argv[1], mode, version))
        asyncio.run(check_confirmation(sys.argv[1], sys.argv[2], mode))
