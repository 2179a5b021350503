"""Logs: MCAP files with one JSON message for each row of a table, and events beside them."""

from torklet.logs.format import Column, Event
from torklet.logs.reader import Log, read_log
from torklet.logs.writer import LogWriter

__all__ = ["Column", "Event", "Log", "LogWriter", "read_log"]
