"""Runs the whole fault campaign. CAMPAIGN_SEED gives other phases and other noise.

Each bundled robot gets every fault that applies to it, with and without link noise, in each state
from booting to playing. The balancer is left out, since it cannot play a trajectory and stay up.
A run passes if the motors reach their safe action in time, and the log and the exit status tell
what happened. A further 100 scattered runs have no fault injected, and must raise no alarm.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import pytest


class Timings:
    """Adds the longest time until every drive was safe, for each kind of fault."""

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        longest_s: dict[str, float] = {}
        for report in terminalreporter.stats.get("passed", []):
            for _, (kind, took_s) in report.user_properties:
                longest_s[kind] = max(took_s, longest_s.get(kind, 0.0))
        for kind, took_s in sorted(longest_s.items()):
            terminalreporter.write_line(f"{kind:18}safe within {took_s:.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.campaign", description=__doc__)
    parser.add_argument("-n", default="0", help="how many processes to use")
    parser.add_argument("-k", default="", help='which cells to run, such as "ur5 and jam"')
    chosen = parser.parse_args()
    whole = Path(__file__).parent / "grid" / "whole.py"
    options = ["-q", "--tb=short", "-o", "tmp_path_retention_policy=failed"]
    return pytest.main([str(whole), *options, "-n", chosen.n, "-k", chosen.k], plugins=[Timings()])


if __name__ == "__main__":
    sys.exit(main())
