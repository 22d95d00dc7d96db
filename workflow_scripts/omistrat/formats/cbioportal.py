"""A cBioPortal study's meta files, which say what each data file holds. Imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path

from omistrat.errors import UserError, examples

MAX_META_BYTES = 20_000_000


def read_meta(path: Path) -> dict[str, str]:
    """Its `key: value` lines."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.read(MAX_META_BYTES).splitlines()
    return {key.strip(): value.strip() for key, colon, value in (line.partition(":") for line in lines) if colon}


def profiles_in(folder: Path) -> list[dict[str, str]]:
    """The meta files whose data file is there too."""
    metas = (
        read_meta(path) | {"meta_filename": path.name} for path in sorted(folder.glob("*meta*.txt")) if _is_meta(path)
    )
    return [meta for meta in metas if "data_filename" in meta and (folder / meta["data_filename"]).is_file()]


def _is_meta(path: Path) -> bool:
    return "meta" in path.stem.split("_") and not path.name.startswith((".", "data_")) and path.is_file()


def studies_in(folder: Path) -> list[Path]:
    """An archive unpacks to a folder that holds the study's."""
    inner = sorted(path for path in folder.iterdir() if path.is_dir())
    found = [path for path in (folder, *inner) if any("genetic_alteration_type" in meta for meta in profiles_in(path))]
    return found[:1] if folder in found else found


def study_folder(folder: Path) -> Path:
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder or .tar.gz. Relative paths start from the folder you run in.")
    found = studies_in(folder)
    if len(found) > 1:
        raise UserError(f"{folder}: holds several cBioPortal studies ({examples(found)}). Name one.")
    if not found:
        raise UserError(
            f"{folder}: no cBioPortal study, which has files such as meta_clinical_sample.txt beside its data. "
            "For other files, try `omistrat init --from FOLDER`."
        )
    return found[0]


@dataclass(frozen=True)
class MutationLists:
    """The files that say who was sequenced, and for which genes."""

    sequenced: Path | None = None
    sample_panels: Path | None = None
    meta: Path | None = None
    """The MAF's meta file. It names the MAF's column of `sample_panels`, and perhaps a panel for all samples."""
    gene_panels: tuple[Path, ...] = ()


def lists_beside(calls: Path) -> MutationLists:
    """For a MAF that lies in a study's folder, under cBioPortal's name or named by a meta file."""
    folder = calls.parent
    profiles = profiles_in(folder)
    own = next((meta for meta in profiles if meta["data_filename"] == calls.name), None)
    if own is None and not calls.name.startswith("data_mutations"):
        return MutationLists()
    case_lists = sorted(folder.glob("case_lists/[!.]*.txt"))
    sequenced = (path for path in case_lists if read_meta(path).get("stable_id", path.stem).endswith("_sequenced"))
    matrices = [folder / meta["data_filename"] for meta in profiles if meta.get("datatype") == "GENE_PANEL_MATRIX"]
    matrices += sorted(folder.glob("data_gene*_matrix.txt"))
    panel_files = sorted({*folder.glob("*gene_panel*.txt"), *folder.glob("gene_panels/*.txt")})
    return MutationLists(
        next(sequenced, None),
        matrices[0] if matrices else None,
        folder / own["meta_filename"] if own else None,
        tuple(path for path in panel_files if "gene_list" in read_meta(path)),
    )
