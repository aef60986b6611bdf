"""A relay in front of a test's own service. It records what clients send, and can fail on cue."""

import socket
import socketserver
import threading
from contextlib import suppress

BUSY = (
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 0\r\nConnection: close\r\n"
    b'Content-Length: 55\r\n\r\n{"title":"","status":503,"code":"busy","detail":"Busy"}'
)


class Relay(socketserver.ThreadingTCPServer):
    """Each entry of `faults` spoils one answer: None loses it, and bytes take its place."""

    daemon_threads = True

    def __init__(self, service):
        super().__init__(("127.0.0.1", 0), _Pipe)
        self.target = ("127.0.0.1", int(service.url.rpartition(":")[2]))
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.sent = bytearray()
        self.faults = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Pipe(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as service, suppress(OSError):
            threading.Thread(target=self.answer, args=(service,), daemon=True).start()
            while chunk := self.request.recv(2**16):
                self.server.sent += chunk
                service.sendall(chunk)
            service.shutdown(socket.SHUT_RDWR)

    def answer(self, service):
        with suppress(OSError):
            while chunk := service.recv(2**16):
                if self.server.faults:
                    self.request.sendall(self.server.faults.pop(0) or b"")
                    break
                self.request.sendall(chunk)
            self.request.shutdown(socket.SHUT_RDWR)
