def measure(log):
    error = (log.table["truth.arm.position"] - log.table["arm.target"]).abs().max()
    return {"peak_error_rad": error, "is_close": bool(error < 0.05)}
