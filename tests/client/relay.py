"""A relay in front of a test's own server. It records what clients send, and can fail on cue."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

BUSY = (
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 0\r\nConnection: close\r\n"
    b'Content-Length: 55\r\n\r\n{"title":"","status":503,"code":"busy","detail":"Busy"}'
)
FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


class Relay(socketserver.ThreadingTCPServer):
    """In front of a service, or of a loopback port.

    Each entry of `faults` spoils one answer: None loses it, and bytes take its place. A request
    that holds the bytes `refused` gets 403 and is not passed on.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target, handler=None, record=True):
        super().__init__(("127.0.0.1", 0), handler or Pipe)
        port = target if isinstance(target, int) else int(target.url.rpartition(":")[2])
        self.target, self.port = ("127.0.0.1", port), self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.sent, self.record = bytearray(), record
        self.faults = []
        self.refused = None
        self.cue = ()
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def lose_answer_after(self, *parts):
        """Once: when one connection has sent these in turn, cut it in place of the next answer."""
        self.cue = parts

    @contextmanager
    def stalled(self):
        """Connections are accepted and stay open, but nothing passes."""
        self.flowing.clear()
        try:
            yield
        finally:
            self.flowing.set()


class Pipe(socketserver.BaseRequestHandler):
    seen = 0
    doomed = False

    def handle(self):
        relay = self.server
        with suppress(OSError), socket.create_connection(relay.target) as service:
            for end in (service, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.answer, args=(service,), daemon=True).start()
            try:
                while chunk := self.request.recv(2**16):
                    relay.flowing.wait()
                    relay.sent += chunk * relay.record
                    if relay.refused and relay.refused in chunk:
                        self.request.sendall(FORBIDDEN)
                        break
                    self.follow_cue(chunk)
                    service.sendall(chunk)
            finally:
                service.shutdown(socket.SHUT_RDWR)

    def follow_cue(self, chunk):
        cue = self.server.cue
        if cue and cue[self.seen] in chunk:
            self.seen += 1
            if self.seen == len(cue):
                self.server.cue, self.seen, self.doomed = (), 0, True

    def answer(self, service):
        with suppress(OSError):
            while (chunk := service.recv(2**16)) and not self.doomed:
                self.server.flowing.wait()
                if self.server.faults:
                    self.request.sendall(self.server.faults.pop(0) or b"")
                    break
                self.request.sendall(chunk)
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)
