"""Lays out the firmware's memory, block by block."""

from collections.abc import Iterable, Mapping


def record(size: int, words: Mapping[int, float]) -> list[int]:
    """A record with these words at these offsets, rounded, and zeros elsewhere."""
    return [round(words.get(offset, 0)) for offset in range(size)]


class Image:
    def __init__(self) -> None:
        self.words: list[int] = []
        self.blocks: dict[str, list[int]] = {}

    def add(self, name: str, words: Iterable[int]) -> None:
        address = len(self.words)
        self.words.extend(words)
        self.blocks[name] = [address, len(self.words) - address]

    def add_records(self, name: str, records: Iterable[list[int]]) -> None:
        self.add(name, (word for words in records for word in words))

    def address(self, name: str, offset: int = 0) -> int:
        return self.blocks[name][0] + offset
