"""How well the arm follows its target, by simulator truth, and what that takes."""

from torklet import Log


def measure(log: Log) -> dict[str, float]:
    armed = log.table[log.table["state"] == "armed"]
    error = armed["truth.arm.position"] - armed["arm.target"]
    return {
        "rms_error_rad": (error**2).mean() ** 0.5,
        "peak_error_rad": error.abs().max(),
        "rms_effort_nm": (armed["arm.effort"] ** 2).mean() ** 0.5,
    }
