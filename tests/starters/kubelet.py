"""Stands in for a node's kubelet, from which the real API server fetches a container's log."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from project import servers


class Logs(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        age = "earlier" if query.get("previous") == ["true"] else "present"
        container = url.path.removeprefix("/containerLogs/")
        lines = [f"{age} {container} line {number}\n" for number in range(1, 101)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write("".join(lines[-int(query["tailLines"][0]) :]).encode())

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
