"""How well a foldbot hops, by simulator truth."""

from torklet import Log

TIPPED_RAD = 0.85  # Palem and Naru's limit
SMALLEST_HOP_M = 0.001


def measure(log: Log) -> dict[str, float | str | None]:
    height_m, pitch = log.table["truth.imu.z"], log.table["truth.base.pitch"]
    is_up = height_m > height_m.iloc[0] + SMALLEST_HOP_M
    peak_pitch = (pitch - pitch.iloc[0]).abs().max()
    tipped = pitch.abs().max() > TIPPED_RAD
    # The robot settles 0.1 mm into the floor, so a smaller lift reads 0.
    return {
        "lift_m": None if tipped else height_m.max() - height_m.iloc[0],  # a fall is no hop
        "hops": (is_up & ~is_up.shift(fill_value=False)).sum(),
        "peak_pitch_rad": peak_pitch,
        "tipped": tipped,
        "reason": "It tipped over." if tipped else None,
    }
