"""Dropping callers who keep a connection waiting. uvicorn times out only an idle one."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LOOKS = 4


def watchful_protocol(stall_seconds: float) -> type[asyncio.Protocol]:
    class Watchful(HttpToolsProtocol):
        """Aborts a connection that has not moved for that long while it was the caller's turn."""

        _moves = 0

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._look(None, 0)

        def connection_lost(self, exc: Exception | None) -> None:
            self._watch.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            self._moves += 1
            super().data_received(data)

        def resume_writing(self) -> None:
            self._moves += 1
            super().resume_writing()

        def _look(self, before: tuple[int, int] | None, stalled: int) -> None:
            unsent = self.transport.get_write_buffer_size()
            answering = self.cycle is not None and not self.cycle.response_complete
            awaits_headers = not answering and self.timeout_keep_alive_task is None
            now = (self._moves, unsent)
            stalled = stalled + 1 if (unsent or awaits_headers) and now == before else 0
            self._watch = self.loop.call_later(stall_seconds / _LOOKS, self._look, now, stalled)
            if stalled >= _LOOKS:
                self.transport.abort()  # Closing would first wait for the unsent bytes.

    return Watchful
