"""The wires of one SPI bus, and the chip-select pin of each target on it."""

from typing import Protocol

from torklet_sim.outputs import Output

IDLE_BYTE = b"\xff"


class SpiTarget(Protocol):
    def transfer(self, data: bytes) -> bytes:
        """Take all that was sent since chip select fell, and give as many bytes back.

        A driver that splits one selection over several calls makes the target hear the start again.
        """


class SpiLine:
    def __init__(self) -> None:
        self._targets: list[tuple[Output, bytearray, SpiTarget]] = []

    def attach(self, select: Output, target: SpiTarget) -> None:
        heard = bytearray()
        select.listeners.append(heard.clear)
        self._targets.append((select, heard, target))

    def transfer(self, data: bytes) -> bytes:
        """Of several selected targets, whichever sends a 0 wins."""
        answer = IDLE_BYTE * len(data)
        for select, heard, target in self._targets:
            if select.driven and not select.duty:  # released, it is pulled up
                start = len(heard)
                heard += data
                own = target.transfer(bytes(heard))[start:]
                answer = (int.from_bytes(answer) & int.from_bytes(own)).to_bytes(len(data))
        return answer
