"""Optional libraries."""

from importlib.util import find_spec

from torklet.errors import InputError


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Refuse to go on without `module`, which is not imported here."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the package {module}. In Torklet's folder, run:"
            f' pip install ".[{extra}]"'
        )
