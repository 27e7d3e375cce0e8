"""Slack's own Socket Mode client, for a test of the fake that Usher's client is tested against.

It acknowledges each envelope, and prints its type and who sent it.

Usage: socket_mode.py API_URL APP_TOKEN
"""

import sys
import threading

from slack_sdk import WebClient
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse


def take(client: BaseSocketModeClient, request: SocketModeRequest) -> None:
    """Print the envelope as one line, and acknowledge it."""
    payload = request.payload
    sender = (
        payload.get("user_id")
        or payload.get("event", {}).get("user")
        or payload["user"]["id"]
    )
    print(request.type, sender, flush=True)
    client.send_socket_mode_response(SocketModeResponse(request.envelope_id))


def main() -> None:
    """Stay connected until killed."""
    api_url, app_token = sys.argv[1:]
    client = SocketModeClient(
        app_token, web_client=WebClient(base_url=f"{api_url}/"), ping_interval=1
    )
    client.socket_mode_request_listeners.append(take)
    client.connect()
    threading.Event().wait()


if __name__ == "__main__":
    main()
