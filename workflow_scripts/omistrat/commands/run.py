import argparse
import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from omistrat.commands.workflow import WORKFLOW
from omistrat.errors import UserError


def parse_working_directory(options: list[str]) -> Path:
    """Return the value of Snakemake's `--directory` in any of its spellings, or else the current directory."""
    parser = argparse.ArgumentParser("omistrat run", add_help=False)
    parser.add_argument("-d", "--directory", type=Path, default=Path())
    parser.add_argument("-n", "-p", "-k", "-f", "-F", action="store_true")  # flags that may precede it, as in -nd
    return parser.parse_known_args(options)[0].directory


def snakemake_arguments(options: list[str]) -> list[str]:
    """Adds the Snakefile, `config.yaml` and all cores where the user gave none, and finds the shipped profiles."""
    options = [
        part for option in options for part in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]

    def given(pattern: str) -> bool:
        return any(re.match(pattern, option) for option in options)

    for place, name in enumerate(options):
        shipped = WORKFLOW / "profiles" / name
        if place and options[place - 1] == "--profile" and shipped.is_dir() and not Path(name).is_dir():
            options[place] = str(shipped)
    defaults = []
    if not given("--configfile|-h$|--help|--version"):
        directory = parse_working_directory(options)
        if not (config_file := directory / "config.yaml").is_file():
            location = "here" if directory == Path() else f"in {directory}"
            raise UserError(
                f"There is no config.yaml {location}. Write one with `omistrat init`, or name one with --configfile."
            )
        defaults += ["--configfile", str(config_file)]
    if not given("-c|--cores|-j|--jobs|--profile"):
        defaults += ["--cores", "all"]
    # The Snakefile goes between them, so that `--configfile` does not swallow a target.
    return [*defaults, "--snakefile", str(WORKFLOW / "Snakefile"), *options]


def main(options: list[str]) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(options)])
