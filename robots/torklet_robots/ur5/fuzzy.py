"""A Mamdani scheduler of PID gains: triangular sets, min inference and the exact centroid."""

_LOW, _MID, _HIGH = 0, 1, 2  # triangles that peak at 0.5, 1 and 1.5, and reach to the next peak

# The sets of (kp, ki, kd). Rows are the error's N, Z and P, and columns its rate's.
RULES = (
    ((_HIGH, _LOW, _MID), (_HIGH, _LOW, _MID), (_MID, _LOW, _HIGH)),
    ((_HIGH, _MID, _MID), (_MID, _HIGH, _MID), (_HIGH, _MID, _MID)),
    ((_MID, _LOW, _HIGH), (_HIGH, _LOW, _MID), (_HIGH, _LOW, _MID)),
)


def gain_factors(error: float, rate: float) -> "tuple[float, float, float]":
    """Of kp, ki and kd. The inputs are scaled so that 1 is large."""
    kp, ki, kd = [0.0, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]
    columns = _memberships(rate)
    for row, in_row in _memberships(error):
        for column, in_column in columns:
            strength = min(in_row, in_column)
            p, i, d = RULES[row][column]
            kp[p], ki[i], kd[d] = max(kp[p], strength), max(ki[i], strength), max(kd[d], strength)
    return _centroid(*kp), _centroid(*ki), _centroid(*kd)


def _memberships(value: float) -> "tuple[tuple[int, float], tuple[int, float]]":
    """Only Z and one of its neighbours can hold a value."""
    size = min(abs(value), 1.0)
    return (1, 1 - size), (2 if value > 0 else 0, size)


def _centroid(low: float, mid: float, high: float) -> float:
    """Of the union of the clipped triangles: their areas, less the two overlaps."""
    left, right = min(low, mid, 0.5), min(mid, high, 0.5)
    left, right = left * (1 - left), right * (1 - right)
    low, mid, high = low * (2 - low), mid * (2 - mid), high * (2 - high)
    return 1 + (high - low - (right - left) / 2) / (low + mid + high - left - right) / 2
