"""Pictures of logs."""

from torklet.plots.figure import can_open_window, check_picture_path, plot_log

__all__ = ["can_open_window", "check_picture_path", "plot_log"]
