"""However long a run is, recording and summarising it take the same memory."""

import gc
import tracemalloc

import numpy as np
import pytest

import torklet
from tests.end_to_end.robots import make_robot
from tests.host.logs.samples import robot_rows
from torklet.analysis.summary import Summary
from torklet.logs import Column, Event, LogWriter, overview, reader
from torklet.logs.format import LEADING_COLUMNS
from torklet.plots.series import find_gaps

COLUMNS = [*LEADING_COLUMNS, Column("arm.target", "rad"), Column("arm.position", "rad")]


def write(path, rows):
    with LogWriter(path, COLUMNS, {"rate_hz": 1000, "source": "board"}) as writer:
        for batch in np.split(rows, len(rows) // 500):
            writer.write_rows(batch)
            writer.write_event(Event(batch[0, 0], "console", "chatter" * 100))
    return path


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 2000)
    monkeypatch.setattr(overview, "MOST_ROWS", 2000)
    monkeypatch.setattr(overview, "_MOST_EVENTS", 20)


def test_a_long_summary_is_exact_and_its_plot_keeps_peaks_and_gaps(tmp_path, small_pieces):
    rows = robot_rows(COLUMNS, 30_000)
    rows[12_345, 4], rows[20_001, 1:] = 9.0, np.nan
    summary = Summary(write(tmp_path / "x.mcap", rows))
    error = np.nanmean((rows[1:, 4] - rows[1:, 3]) ** 2) ** 0.5
    said = f"{error:.3g} rad RMS from its target ({np.degrees(error):.2f}°)"
    assert said in dict(summary.lines())["arm"] and summary.row_count == 30_000
    table = summary.overview.table
    peak = table.loc[table["arm.position"].idxmax()]
    assert len(table) <= 2000 and peak["arm.position"] == 9 and abs(peak["t"] - 12.345) < 0.05
    ((start_s, end_s),) = find_gaps(table)
    assert 19.9 < start_s < 20.001 < end_s < 20.1


@pytest.mark.slow
def test_the_summary_takes_no_more_for_a_longer_log(tmp_path, small_pieces):
    peaks = []
    for count in (40_000, 200_000):
        path = write(tmp_path / f"{count}.mcap", robot_rows(COLUMNS, count))
        tracemalloc.start()
        Summary(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 160_000 * 2  # under two bytes for a row of forty


@pytest.mark.slow
def test_recording_holds_on_to_nothing(tmp_path):
    """The session, feed, recorder and writer together; the simulator has a fixed buffer."""
    host = [tracemalloc.Filter(True, str(next(iter(torklet.__path__))) + "/*")]
    held = []
    with torklet.connect(make_robot(tmp_path)) as board, board.record(tmp_path / "x.mcap"):
        board.arm()
        tracemalloc.start()
        for duration_s in (8, 30):  # the first fills the windows of recent exchanges
            board.wait(duration_s)
            gc.collect()
            held.append(
                sum(it.size for it in tracemalloc.take_snapshot().filter_traces(host).traces)
            )
        tracemalloc.stop()
    rows = len(torklet.read_log(tmp_path / "x.mcap").table) * 30 / 38
    # All that grows is the chunks' index, which goes to disk once it has 64 kB.
    assert rows > 3000 and held[1] - held[0] < 5 * rows
