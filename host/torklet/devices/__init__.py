"""The settings of each kind of device. `driver = "NAME"` means the class `Settings` in NAME.py.

A driver that can play several roles has a class for each instead, listed in `ROLES`.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any, TypeVar

from pydantic import BeforeValidator

from torklet.devices.base import Device
from torklet.errors import suggest
from torklet.schema import problem

Role = TypeVar("Role", bound=Device)


def drivers_for(role: type[Role]) -> dict[str, type[Role]]:
    return {name: kind for name, kind in _drivers() if issubclass(kind, role)}


def by_driver(role: type[Device]) -> BeforeValidator:
    """Validates a table with the class that its `driver` names."""

    def validate(table: Any) -> Any:
        if not isinstance(table, dict):
            raise problem("must be a table with a driver and its settings.")
        known = drivers_for(role)
        if "driver" not in table:
            raise problem(f"is missing. Choose from: {', '.join(known)}.", "driver")
        name = str(table["driver"])
        if name not in known:
            raise problem(f"= {name!r} is no driver for this. {suggest(name, known)}", "driver")
        return known[name].model_validate(table)

    return BeforeValidator(validate)


@cache
def _drivers() -> list[tuple[str, type[Device]]]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return [
        (name, kind)
        for name, module in modules.items()
        for kind in (
            [module.Settings] if "Settings" in vars(module) else vars(module).get("ROLES", ())
        )
    ]
