"""Fuzzes one parser with atheris, which is installed by hand: pip install atheris

    python -m tests.fuzzing TARGET [SECONDS]

It carries on after a finding, and leaves one input for each in a folder that it names.
"""

import argparse
import os
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["torklet", "torklet_protocol", "torklet_sim"]):
    from tests.fuzzing.targets import TARGETS

from torklet.errors import TorkletError


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=int, nargs="?", default=30)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{arguments.target}-"))
    os.chdir(folder)
    print(f"Working in {folder}", flush=True)
    warnings.simplefilter("ignore", UserWarning)
    warnings.simplefilter("error", RuntimeWarning)  # numpy's would reach the user's terminal
    parse, seeds = TARGETS[arguments.target]()
    (folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        parse(seed)  # a seed that is refused would explore nothing
        (folder / "corpus" / str(number)).write_bytes(seed)

    def attempt(data):
        try:
            parse(data)
        except TorkletError:
            pass
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            finding = folder / f"finding-{Path(place.filename).stem}-{place.lineno}"
            if not finding.exists():
                finding.write_bytes(data)
                print(f"FINDING {finding}\n{traceback.format_exc()}", flush=True)

    options = [f"-max_total_time={arguments.seconds}", "-seed=1", "-timeout=10"]
    atheris.Setup([sys.argv[0], *options, "corpus"], attempt)
    atheris.Fuzz()


main()
