"""One reader for trajectories, IMU tables, measurements and logs, as people have them."""

from torklet.tables.reader import read_table
from torklet.tables.table import Table, TableOptions

__all__ = ["Table", "TableOptions", "read_table"]
