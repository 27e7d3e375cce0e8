"""Stands in for a node's kubelet, from which the real API server fetches a container's log."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from project import servers

# By `namespace/pod/container`. A container that is not here has logged 100 numbered lines,
# and one with no lines has not started.
LOGS: dict[str, list[str]] = {}


class Logs(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        age = "earlier" if query.get("previous") == ["true"] else "present"
        container = url.path.removeprefix("/containerLogs/")
        numbered = [f"{age} {container} line {number}" for number in range(1, 101)]
        lines = LOGS.get(container, numbered)[-int(query["tailLines"][0]) :]
        self.send_response(200 if lines else 400)
        self.end_headers()
        lines = lines or [f"container {container} is waiting to start"]
        self.wfile.write("".join(f"{line}\n" for line in lines).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def start() -> int:
    """Returns its port."""
    server = HTTPServer(("127.0.0.1", 0), Logs)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(servers() / "server.crt", servers() / "server.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def node_status(port: int, ready: str = "True") -> dict[str, Any]:
    return {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "conditions": [{"type": "Ready", "status": ready}],
    }
