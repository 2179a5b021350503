from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.host.logs.samples import robot_columns, robot_rows, write_log
from torklet.analysis.summary import Summary
from torklet.errors import InputError
from torklet.logs import Column, Event, LogWriter, read_log, reader
from torklet.logs.format import LEADING_COLUMNS
from torklet.plots import plot_log
from torklet.plots.figure import draw_log
from torklet.plots.panels import choose_panels
from torklet.plots.series import find_gaps, line_points


@pytest.fixture
def make_log(tmp_path):
    def make_log(columns, count=100, events=()):
        rows = robot_rows(columns, count)
        return read_log(write_log(tmp_path / "run.mcap", columns, rows, events))

    return make_log


def shown(log):
    return {(it.title, it.unit): [line.column for line in it.traces] for it in choose_panels(log)}


def test_a_target_goes_with_what_it_controls(make_log):
    panels = shown(make_log(robot_columns(["arm", "wheel"])))
    assert panels["arm: position", "rad"] == ["arm.position", "arm.target", "truth.arm.position"]
    assert panels["wheel: velocity", "rad/s"] == ["wheel.velocity", "wheel.target"]
    assert panels["Effort", "N·m"] == ["arm.effort", "wheel.effort"]


def test_timing_and_height_appear_only_when_there_is_something_to_see(make_log):
    log = make_log(robot_columns(["arm"]))
    assert ("True height", "m") in shown(log) and ("Loop and link", "") not in shown(log)
    log.table["truth.imu.z"], log.table["loop.overruns"] = 0.1, 1.0
    assert ("True height", "m") not in shown(log) and ("Loop and link", "") in shown(log)


def test_sixteen_joints_each_get_a_panel_and_no_panel_is_crowded(make_log):
    panels = choose_panels(make_log(robot_columns([f"j{n}" for n in range(16)])))
    assert sum(it.title.endswith("position") for it in panels) == 16
    assert max(len(it.traces) for it in panels) <= 6


def test_any_column_alone_is_shown(make_log):
    for column in [*robot_columns(["arm"])[3:], Column("imu.qw", ""), Column("sensors.bus", "V")]:
        assert list(shown(make_log([*LEADING_COLUMNS, column])).values()) == [[column.name]]


@pytest.mark.parametrize(
    ("name", "start", "count"),
    [("a.png", b"\x89PNG", 0), ("a.PDF", b"%PDF", 1), ("a.svg", b"<?xml", 9)],
)
def test_formats_and_very_short_logs(make_log, tmp_path, name, start, count):
    plot_log(make_log(robot_columns(["arm"])[:5], count), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_axes_are_labelled_in_words(make_log):
    draw_log(make_log([*robot_columns(["arm"]), Column("imu.mx", "µT")]), figure := Figure())
    labels = {axes.get_ylabel() for axes in figure.axes}
    assert {"angle (rad)", "torque (N·m)", "magnetic field (µT)"} <= labels


def test_names_stay_text(make_log, tmp_path):
    columns = [*LEADING_COLUMNS, Column("controller._$x^^{$<b>", "$x$")]
    plot_log(make_log(columns, events=[Event(0.05, "fault", "a\x1b&$_$")]), tmp_path / "a.svg")
    texts = set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert {"_$x^^{$<b>", "$x$", r"Fault at 0.050 s: a\x1b&$_$", "sample, simulated"} <= texts


def test_faults_and_gaps_are_marked(make_log):
    log = make_log(robot_columns(["arm"])[:4], events=[Event(0.08, "fault", "jam")])
    log.table.loc[10:19, ["tick", "arm.target"]] = None
    log = replace(log, table=log.table.drop(range(50, 60)))
    assert find_gaps(log.table) == [(0.009, 0.02), (0.049, 0.06)]
    draw_log(log, figure := Figure())
    line, fault = figure.axes[0].lines
    assert np.isnan(line.get_ydata()).sum() == 2
    assert list(fault.get_xdata()) == [0.08, 0.08]
    assert len(figure.axes[0].collections[0].get_paths()) == 2


def test_a_million_rows_are_thinned_but_keep_a_one_sample_spike():
    values = np.zeros(1_000_003)
    values[[123_457, -2]] = 5, -3
    times_s, thinned = line_points(np.arange(len(values)) / 1000, values, [])
    assert len(thinned) < 5000
    assert (times_s[thinned.argmax()], thinned.max(), thinned.min()) == (123.457, 5, -3)


def test_an_unknown_format_and_a_missing_display_are_clear_errors(make_log, tmp_path):
    log = make_log(LEADING_COLUMNS)
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        plot_log(log, tmp_path / "a.doc")
    matplotlib.use("agg")  # what it falls back to without a display
    with pytest.raises(InputError, match="no display"):
        plot_log(log, None)


def test_nothing_that_turns_and_turns_shares_a_panel_with_a_small_angle(make_log):
    angles = [Column(it, "rad") for it in ("imu.heading", "controller.lean", "controller.wheel")]
    log = make_log(robot_columns(["a", "b", "c"]) + angles)
    turning = np.linspace(0, 20, len(log.table))
    log.table["imu.heading"] = log.table["controller.wheel"] = log.table["c.position"] = turning
    log.table["truth.imu.yaw"] = np.angle(np.exp(1j * turning))
    panels = [[line.column for line in it.traces] for it in choose_panels(log)]
    assert ["imu.roll", "imu.pitch", "truth.imu.roll", "truth.imu.pitch"] in panels
    assert ["controller.lean"] in panels and ["controller.wheel"] in panels
    assert ["c.velocity"] in panels and ["b.velocity"] not in panels
    draw_log(log, figure := Figure())
    (heading,) = (it for it in figure.axes if it.get_title("left") == "Heading")
    assert np.allclose([line.get_ydata() for line in heading.lines], [turning, turning])


def write_track(path, x_m, y_m):
    return write_truth(path, {("base.x", "m"): x_m, ("base.y", "m"): y_m})


def write_truth(path, channels):
    columns = [*LEADING_COLUMNS, *(Column(f"truth.{name}", unit) for name, unit in channels)]
    values = np.column_stack(list(channels.values()))
    rows = robot_rows(columns, len(values))
    rows[:, 3:] = values
    with LogWriter(path, columns, {"source": "simulation", "rate_hz": 1000}) as writer:
        for batch in np.array_split(rows, 8):
            writer.write_rows(batch)
    return path


def test_a_traveller_gets_its_distance_speed_and_path(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 500)
    turned = np.linspace(0, np.pi, 2001)  # half a circle to the left, of radius 1 m, in 2 s
    summary = Summary(write_track(tmp_path / "a.mcap", 5 + np.sin(turned), 1 - np.cos(turned)))
    line = "3.14 m at a mean of 1.570 m/s, to end 2.00 m from its start at 90° from +x"
    assert dict(summary.lines())["travel"] == line
    draw_log(summary.overview, figure := Figure())
    assert np.allclose(figure.axes[0].lines[0].get_xydata()[[0, -1]], [(5, 0), (5, 2)])
    assert figure.axes[0].get_aspect() == 1


def test_what_world_py_logs_is_summarised_and_plotted_first(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 50)
    lift_m = np.r_[
        np.zeros(30), np.linspace(0.01, 0.07, 70), np.full(40, 0.06), np.full(60, np.nan)
    ]
    others = {("arm.position", "rad"): lift_m, ("base.z", "m"): lift_m, ("push", "N"): 0 * lift_m}
    summary = Summary(write_truth(tmp_path / "a.mcap", others | {("load.height", "m"): lift_m}))
    line = "ranged from 0.0100 to 0.0700 m, and ended at 0.0600"
    assert summary.lines()[1:] == [("truth.load.height", line)]
    assert list(shown(summary.overview).values())[:2] == [["truth.push"], ["truth.load.height"]]


@pytest.mark.parametrize(
    ("most_deg", "ending"), [(90, "90.0° at most, and its tilt at the end was 4.0°"), (30, "most")]
)
def test_after_a_fall_the_summary_tells_whether_it_got_up(tmp_path, most_deg, ending):
    qy = np.sin(np.radians(np.linspace(most_deg, 4, 20)) / 2)
    pose = {("imu.z", "m"): 0 * qy, ("imu.qx", ""): 0 * qy, ("imu.qy", ""): qy}
    assert dict(Summary(write_truth(tmp_path / "a.mcap", pose)).lines())["imu"].endswith(ending)


def test_swaying_is_not_travel(tmp_path):
    along_m = np.linspace(0, 1, 500)
    sway_m = 0.02 * np.sin(along_m * 20 * np.pi)  # the curve itself is 1.32 m long
    walked = dict(Summary(write_track(tmp_path / "a.mcap", along_m, sway_m)).lines())
    assert float(walked["travel"].split()[0]) == pytest.approx(1, abs=0.03)
    summary = Summary(write_track(tmp_path / "b.mcap", 0 * along_m, sway_m))
    draw_log(summary.overview, figure := Figure())
    assert "travel" not in dict(summary.lines()) and figure.axes[0].get_xlabel() == "time (s)"


def test_a_slow_sensor_is_joined_but_not_where_it_has_no_reading():
    times_s = np.arange(100.0)
    values = np.where((times_s % 3 == 0) & ((times_s < 31) | (times_s > 59)), times_s, np.nan)
    drawn_s, drawn = line_points(times_s, values, [])
    assert drawn_s[np.isnan(drawn)].tolist() == [30]
