"""A server on a free loopback port, with a thread for each connection."""

import socket
import socketserver
import threading

from sandbox.azure.tls import LOOPBACK


class LoopbackServer(socketserver.ThreadingTCPServer):
    """Unlike `serve_forever`, it does not poll, so it costs nothing while idle and stops at once."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, handler: type[socketserver.BaseRequestHandler]) -> None:
        super().__init__((LOOPBACK, 0), handler)
        self.port = self.server_address[1]
        self._is_stopping = False
        self._thread = threading.Thread(target=self._serve, name=f"port {self.port}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._is_stopping = True
        with socket.create_connection((LOOPBACK, self.port)):  # This wakes the thread.
            self._thread.join()
        self.server_close()

    def verify_request(self, *_: object) -> bool:
        return not self._is_stopping

    def _serve(self) -> None:
        while not self._is_stopping:
            self.handle_request()
