"""Turns a planned robot path into a verified, jerk-limited controller program."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from postproc.errors import (
    InfeasibleError,
    InputError,
    PluginError,
    PostprocError,
    ProfileError,
    UsageError,
)

if TYPE_CHECKING:
    from postproc.audit import check
    from postproc.hookspecs import hookimpl
    from postproc.parallel import processes
    from postproc.pipeline import convert, plan
    from postproc.placement import place
    from postproc.profile import Profile, load_profile
    from postproc.result import Plan

__all__ = [
    "InfeasibleError",
    "InputError",
    "Plan",
    "PluginError",
    "PostprocError",
    "Profile",
    "ProfileError",
    "UsageError",
    "check",
    "convert",
    "hookimpl",
    "load_profile",
    "place",
    "plan",
    "processes",
]

# Imported on first use, so that `postproc --help` does not load NumPy.
_HOMES = {
    "Plan": "result",
    "Profile": "profile",
    "check": "audit",
    "convert": "pipeline",
    "hookimpl": "hookspecs",
    "load_profile": "profile",
    "place": "placement",
    "plan": "pipeline",
    "processes": "parallel",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'postproc' has no attribute {name!r}")
    return getattr(import_module(f"postproc.{_HOMES[name]}"), name)
