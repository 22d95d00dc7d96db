"""Imports for a process that is ours alone."""

import gc
from importlib import import_module
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    """Imports make many objects and no garbage. Frozen, they cost the collector nothing now, later or at exit."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
