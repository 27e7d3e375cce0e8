"""Lists and calls a door's tools with the official client, in two protocol versions."""

import asyncio
import os
import sys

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


if __name__ == "__main__":
    for mode, version in VERSIONS.items():
        asyncio.run(check(sys.argv[1], mode, version))
