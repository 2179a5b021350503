"""Prints the figures, and exits with 1 if one misses its target."""

import argparse
import json
import sys

from tests.benchmarks import logs, tick
from tests.firmware.soak import soak
from torklet_sim.interpreter import find_interpreter

_SOAK_TICKS = 4000


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--logs", action="store_true", help="also time loading a log (slow)")
    options = parser.parse_args()
    interpreter = find_interpreter()
    if not interpreter.has_viper:
        parser.error(f"this needs MicroPython with viper, and found {interpreter.description}")

    rows = []  # key, value, whether it is met, and what to say about it
    for joints, least in tick.MIN_SPEEDUP.items():
        firmware_us, float_us = tick.tick_times_us(interpreter, joints)
        speedup = float_us / firmware_us
        note = f"at least {least:g}; {firmware_us:.1f} µs against {float_us:.1f} µs"
        rows.append((f"tick_speedup_{joints}", speedup, speedup >= least, note))
    allocated = soak(interpreter, _SOAK_TICKS, lock_heap=False)["allocated_bytes"] / _SOAK_TICKS
    rows.append(("tick_alloc_bytes", allocated, allocated == 0, "must be 0"))
    if options.logs:
        ratio, most = logs.load_ratio(), logs.MAX_LOAD_RATIO
        rows.append(("log_load_ratio", ratio, ratio <= most, f"at most {most:g}"))

    if options.json:
        print(json.dumps({key: value for key, value, _, _ in rows}))
    else:
        for key, value, met, note in rows:
            print(f"{key:18}{value:7.2f}  {'ok' if met else 'MISSED':6}  {note}")
    return int(not all(met for _, _, met, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
