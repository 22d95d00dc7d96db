"""Turning the model's dataclasses into plain trees and back. `schema.py` says what the trees must be."""

from typing import Any

from pydantic import ConfigDict, TypeAdapter


def _adapter[T](kind: type[T]) -> TypeAdapter[tuple[T]]:
    # Pydantic takes a config only for a type that could not carry its own, hence the tuple.
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[arg-type, valid-type]


def to_tree(value: object) -> dict[str, Any]:
    return _adapter(type(value)).dump_python((value,))[0]


def from_tree[T](kind: type[T], tree: dict[str, Any]) -> T:
    return _adapter(kind).validate_python((tree,))[0]
