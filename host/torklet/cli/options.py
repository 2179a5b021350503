"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Robot = Annotated[
    str, Argument(metavar="ROBOT", help="A robot folder, or the name of a bundled robot.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override robot.toml, as in joints.arm.kp=5."),
]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="NEW=OLD", help="Rename a table's column.")
]
Units = Annotated[
    list[str] | None,
    Option("--unit", metavar="COLUMN=UNIT", help="A column's unit, where the table names none."),
]
Rate = Annotated[
    float | None, Option("--rate", metavar="HZ", help="Rows a second, for a table without times.")
]
