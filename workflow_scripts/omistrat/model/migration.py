"""Bringing a model that was saved in an earlier format to the present one."""

from typing import Any

import numpy as np

Tree = dict[str, Any]


def in_current_format(tree: Tree, version: int) -> Tree:
    try:
        for migrate in (_from_format_1, _from_format_2)[version - 1 :]:
            tree = migrate(tree)
        return tree
    except KeyError, TypeError, AttributeError:
        return tree  # the schema then says what is amiss


def _from_format_2(tree: Tree) -> Tree:
    """Its risk model has no novelty detector, so it scores every patient. The other fields of format 3 are optional."""
    return tree | {"risk": tree["risk"] and tree["risk"] | {"novelty": []}}


def _from_format_1(tree: Tree) -> Tree:
    """It recorded neither a layer's library of genes nor how its patients vary, so it goes without those checks.

    Nor has it cut-offs, so it gives no risk groups.
    """

    def inputs(layers: Tree) -> Tree:
        return {
            name: {
                "features": layer["features"],
                "genes": layer["genes"],
                "preprocessing": layer["scaler"],
                "profile": None,
            }
            for name, layer in layers.items()
        }

    def risk(saved: Tree) -> Tree:
        fusions = {name: fusion | {"cutoffs": np.empty(0)} for name, fusion in saved["models"]["fusions"].items()}
        return saved | {"inputs": inputs(saved["inputs"]), "models": saved["models"] | {"fusions": fusions}}

    classifier = dict(tree["subtypes"])
    classifier["by_layers"] = classifier.pop("classifiers")
    return {
        "layers": {
            name: {"kind": kind, "scale": tree["scales"][name], "library": None, "burden": None}
            for name, kind in tree["kinds"].items()
        },
        "subtypes": {
            "inputs": inputs(tree["inputs"]),
            "classifier": classifier,
            "graph": tree["graph"],
            "resemblance": {"layers": {}, "correlation": 0},
            "profiles": {},
        },
        "risk": tree["risk"] and risk(tree["risk"]),
    }
