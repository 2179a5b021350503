from contextlib import ExitStack

import pytest

from tests.end_to_end.robots import connect, make_robot


@pytest.fixture
def bench(tmp_path):
    """Makes a robot as `make_robot` does, and gives its board and cable."""
    with ExitStack() as boards:

        def start(edit=None, **settings):
            board, cable = connect(make_robot(tmp_path / "bench", **settings), edit)
            return boards.enter_context(board), cable

        yield start
