"""Drafts as the text of a config."""

import json
import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from omistrat.commands.drafting.draft import PLACEHOLDER, Draft

HEAD = """\
# `omistrat check` shows how these files are read, and `omistrat run` analyses them.
# Paths start from the folder you run in. Look for QUESTION below.

effort: quick # quick for a first look, standard to publish, paper on a cluster

cohorts:
"""
WIDTH = 110


def config_text(drafts: Mapping[str, Draft], unused: list[str], project: Path) -> str:
    lines = []
    for name, draft in drafts.items():
        lines += [*_comments(draft.remarks.get("", []), 1), f"  {_scalar(name, project)}:"]
        lines += _section(draft.cohort, draft, project, ())
    if unused:
        lines += ["", "# Not used:", *_comments([f"- {why}" for why in unused], 0)]
    return HEAD + "\n".join(lines) + "\n"


def _section(keys: Mapping[str, Any], draft: Draft, project: Path, parents: tuple[str, ...]) -> Iterator[str]:
    depth = len(parents) + 2
    for key, value in keys.items():
        yield from _comments(draft.remarks.get(".".join([*parents, key]), []), depth)
        if isinstance(value, Mapping):
            yield f"{'  ' * depth}{key}:"
            yield from _section(value, draft, project, (*parents, key))
        else:
            yield f"{'  ' * depth}{key}: {_scalar(value, project)}"


def _comments(remarks: list[str], depth: int) -> Iterator[str]:
    """Names from the user's files can hold anything, and must stay inside the comment."""
    start = f"{'  ' * depth}# "
    for line in (line for remark in remarks for line in remark.splitlines()):
        printable = "".join(character if character.isprintable() else " " for character in line)
        yield from textwrap.wrap(
            printable,
            WIDTH,
            initial_indent=start,
            subsequent_indent=f"{start}  ",
            break_long_words=False,
            break_on_hyphens=False,
        )


def _scalar(value: object, project: Path) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_scalar(item, project) for item in value)}]"
    if isinstance(value, Path) and value is not PLACEHOLDER:
        relative = os.path.relpath(value.absolute(), project.resolve())
        value = value.absolute() if relative.startswith("../../") else relative
    value = str(value) if isinstance(value, Path) else value
    is_plain = isinstance(value, str) and re.fullmatch(r"[\w/][\w./-]*", value) and yaml.safe_load(value) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=not str(value).isprintable())
