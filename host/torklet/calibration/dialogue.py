"""Questions to the user, and the two ways in which a step ends without a result."""

import math
from collections.abc import Callable
from dataclasses import dataclass

ATTEMPTS = 3  # at anything, so that input which never changes cannot keep a step going

_YES, _NO, _SKIP = ("y", "yes"), ("n", "no"), ("s", "skip")


class Skipped(Exception):
    """The user passed over a step."""


class Refused(Exception):
    """What was measured cannot be trusted. The message says why, and what to do."""


@dataclass(frozen=True)
class Dialogue:
    ask: Callable[[str], str]  # raises EOFError when there is no more input
    say: Callable[[str], None]

    def proceed(self, request: str) -> None:
        """Wait until the user has done something."""
        self._choose(f"{request} [Enter, or s to skip] ", ("", *_YES), (*_NO, *_SKIP))

    def permit(self, question: str) -> None:
        """For what moves the robot: only a yes will do."""
        self._choose(f"{question} [y/N] ", _YES, ("", *_NO, *_SKIP))

    def is_so(self, question: str) -> bool:
        return self._choose(f"{question} [y/n, or s to skip] ", (*_YES, *_NO), _SKIP) in _YES

    def number(self, request: str, default: float | None = None) -> float:
        hint = "a number" if default is None else f"Enter for {default:g}, another number"
        for _ in range(ATTEMPTS):
            answer = self._answer(f"{request} [{hint}, or s to skip] ", _SKIP)
            if default is not None and answer in ("", *_YES):
                return default
            try:
                value = float(answer.replace(",", ".").removesuffix("°"))
            except ValueError:
                value = math.nan
            if abs(value) < 1e6:
                return value
            self.say("Type a number, such as -12.5.")
        raise Refused("No number was given.")

    def _choose(self, prompt: str, choices: tuple[str, ...], skips: tuple[str, ...]) -> str:
        for _ in range(ATTEMPTS):
            if (answer := self._answer(prompt, skips)) in choices:
                return answer
            self.say("Give one of the answers in the brackets.")
        raise Refused("The answers were not understood.")

    def _answer(self, prompt: str, skips: tuple[str, ...]) -> str:
        answer = self.ask(prompt).strip().lower()
        if answer in skips:
            raise Skipped
        return answer
