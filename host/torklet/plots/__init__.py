"""Pictures of logs."""

from torklet.plots.figure import plot_log

__all__ = ["plot_log"]
