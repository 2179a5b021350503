"""One direction of a serial link, in which bytes take time."""

from collections import deque


class SerialLine:
    def __init__(self, bytes_per_s: int) -> None:
        self.byte_ns = round(1e9 / bytes_per_s)
        self._bursts: deque[tuple[int, memoryview]] = deque()  # when each starts, and its bytes
        self._idle_ns = 0

    def send(self, time_ns: int, data: bytes) -> None:
        if data:
            start_ns = max(time_ns, self._idle_ns)
            self._bursts.append((start_ns, memoryview(data)))
            self._idle_ns = start_ns + len(data) * self.byte_ns

    def receive(self, time_ns: int) -> bytes:
        """Take the bytes that have arrived by then."""
        return b"".join(data for _, data in self._take(time_ns, 1 << 62))

    def receive_timed(self, time_ns: int, limit: int) -> tuple[list[int], bytes]:
        """Take at most `limit` of them, with the time at which each arrives."""
        bursts, step = self._take(time_ns, limit), self.byte_ns
        arrivals_ns: list[int] = []
        for start_ns, data in bursts:
            arrivals_ns += range(start_ns + step, start_ns + step * len(data) + 1, step)
        return arrivals_ns, b"".join(data for _, data in bursts)

    def backlog_ns(self, time_ns: int) -> int:
        """How long from then the last byte takes to arrive."""
        return max(0, self._idle_ns - time_ns)

    def next_arrival_ns(self) -> int | None:
        return self._bursts[0][0] + self.byte_ns if self._bursts else None

    def _take(self, time_ns: int, limit: int) -> list[tuple[int, memoryview]]:
        taken = []
        while self._bursts:
            start_ns, data = self._bursts[0]
            count = min((time_ns - start_ns) // self.byte_ns, limit)
            if count < len(data):
                if count > 0:
                    taken.append((start_ns, data[:count]))
                    self._bursts[0] = (start_ns + count * self.byte_ns, data[count:])
                break
            taken.append(self._bursts.popleft())
            limit -= len(data)
        return taken
