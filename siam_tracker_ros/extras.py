"""Checks for optional dependencies."""

from importlib.util import find_spec

from .errors import DependencyError


def require_modules(extra: str, purpose: str, *modules: str) -> None:
    """Raise `DependencyError`, with the command that installs `extra`, unless all `modules` are importable."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise DependencyError(
            f"{purpose} needs {', '.join(missing)}; in the project directory, run: pip install '.[{extra}]'"
        )
