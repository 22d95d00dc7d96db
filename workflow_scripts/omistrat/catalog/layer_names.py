"""Which layers of different studies are the same one. Imports nothing heavy."""

from collections.abc import Mapping
from typing import NamedTuple

from omistrat.errors import UserError

Kinds = Mapping[str, str]
"""By layer."""


def names_in(known: Kinds, given: Kinds) -> dict[str, str]:
    """The known name of each given layer that has one: its own, or else that of the only free layer of its kind."""
    names = {name: name for name, kind in given.items() if known.get(name) == kind}
    for name, kind in given.items():
        free = [other for other in known.keys() - given.keys() if known[other] == kind]
        rivals = [other for other in given.keys() - known.keys() if given[other] == kind]
        if rivals == [name] and len(free) == 1:
            names[name] = free[0]
    return names


class CommonNames(NamedTuple):
    kinds: dict[str, str]
    """Of the pooled layers."""
    own: dict[str, dict[str, str]]
    """By pooled layer and study: the study's name for it."""


def common_names(studies: Mapping[str, Kinds]) -> CommonNames:
    """A layer keeps the name that it has in the first study. Two of kind `other` are one only if named alike."""
    kinds: dict[str, str] = {}
    own: dict[str, dict[str, str]] = {}
    for study, given in studies.items():
        known = names_in(kinds, given)
        for name, kind in given.items():
            pooled = name if kind == "other" else known.get(name, name)
            if kinds.setdefault(pooled, kind) != kind:
                raise UserError(
                    f"Layer '{name}' is of kind {kind} in study '{study}', and of kind {kinds[name]} in "
                    f"'{next(iter(own[name]))}'. Correct its `kind`, or rename one of the two."
                )
            own.setdefault(pooled, {})[study] = name
    return CommonNames(dict(sorted(kinds.items())), own)
