"""The `omistrat` command. Each subcommand's module is imported only when it runs."""

import argparse
import io
import sys
from pathlib import Path

from omistrat import __version__
from omistrat.errors import UserError
from omistrat.runtime.imports import import_quickly


def _name_and_value(text: str) -> tuple[str, str]:
    name, separator, path = text.partition("=")
    if not (name and separator and path):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, path


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "omistrat", description="Cancer subtypes and survival marker panels from multi-omics data."
    )
    parser.add_argument("--version", action="version", version=f"omistrat {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a commented config that runs as it is")
    init.add_argument("folder", type=Path, nargs="?", default=Path())
    init.add_argument("--from", type=Path, dest="source", metavar="FOLDER", help="describe the files in this folder")

    commands.add_parser("run", help="run the workflow here; takes any Snakemake option", add_help=False)

    check = commands.add_parser("check", help="read each cohort's files, and show every decision")
    check.add_argument("--configfile", type=Path, default=Path("config.yaml"))
    check.add_argument("--only", help="cohorts, separated by commas")

    simulate = commands.add_parser("simulate", help="write a simulated cohort's files and a config for them")
    simulate.add_argument("folder", type=Path)
    simulate.add_argument("--patients", type=int)
    simulate.add_argument("--features", type=_name_and_value, action="append", metavar="KIND=COUNT")
    simulate.add_argument("--seed", type=int)
    simulate.add_argument("--studies", type=int, default=1, help="studies to pool, each on a platform of its own")
    simulate.add_argument("--validation", type=int, default=0, help="further studies, to validate in")

    predict = commands.add_parser("predict", help="call subtypes and risks in new patients")
    predict.add_argument("model", type=Path, help="a cohort's `model` folder")
    source = predict.add_mutually_exclusive_group(required=True)
    source.add_argument("--layer", type=_name_and_value, action="append", metavar="NAME=FILE", dest="layers")
    source.add_argument(
        "--configfile", type=Path, help="a cohort with layers, covariates and outcomes; adds a validation report"
    )
    predict.add_argument("--cohort", help="which of the config's cohorts, if it has several")
    predict.add_argument(
        "--probe-map", type=_name_and_value, action="append", metavar="NAME=FILE", dest="probe_maps", default=[]
    )
    predict.add_argument(
        "--scale",
        type=_name_and_value,
        action="append",
        metavar="NAME=SCALE",
        dest="scales",
        default=[],
        help="a layer's scale, where it is not that of the training file",
    )
    predict.add_argument("--out", type=Path, required=True, help="the table to write")
    predict.add_argument("--days", type=float, nargs="+", default=[], help="times for survival probabilities")
    predict.add_argument(
        "--standardise",
        "--standardize",
        action="store_true",
        help="z-score within the new cohort, for another platform",
    )

    export = commands.add_parser("export", help="write a cohort's layers, subtypes and risks as a MuData file")
    export.add_argument("results", type=Path, help="a cohort's folder, such as results/BRCA")
    export.add_argument("--out", type=Path, help="the .h5mu file to write; by default, named after the cohort")
    return parser


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, on a terminal that knows only ASCII
    parser = build_parser()
    arguments = {"command": "run", "options": sys.argv[2:]} if sys.argv[1:2] == ["run"] else vars(parser.parse_args())
    try:
        import_quickly(f"omistrat.commands.{arguments.pop('command')}").main(**arguments)
    except (UserError, OSError) as error:
        sys.exit(f"omistrat: {error}")
    except MemoryError:
        sys.exit("omistrat: out of memory. Allow it more, or save a matrix with features in rows, which streams.")


if __name__ == "__main__":
    main()
