"""The source's slope detector, for comparison. Only the simulator has an altitude for it."""

import pandas as pd

from torklet import Log

THRESHOLD_M_S = 0.01


def altitude_rate_m_s(log: Log, window_s: float) -> pd.Series:
    """A moving average over the window. One of a whole stride removes the gait's bobbing."""
    altitude_m = log.table.set_index("t")["truth.base.z"]
    period_s = float(altitude_m.index[1] - altitude_m.index[0])
    rows = max(1, round(window_s / period_s))
    return altitude_m.diff(rows) / (rows * period_s)


def stride_s(log: Log) -> float:
    """Two steps, as the log has them."""
    landings_s = log.table["t"][log.table["controller.steps"].diff() > 0]
    return 2 * float(landings_s.diff().mean())
