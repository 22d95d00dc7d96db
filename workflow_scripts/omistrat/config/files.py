"""The config's keys that describe files: layers, clinical tables, and how they are read and matched."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from omistrat.catalog.kinds import holds_mutations, scales_of
from omistrat.catalog.xena import SAMPLE_TYPES
from omistrat.settings import Kind, Section

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.\-]*"
ALL_STUDIES = "all"
MAX_COVARIATE_TERMS = 100
Scale = Literal[
    "auto", "log", "ln", "log10", "counts", "tpm", "intensity", "beta", "m_value", "percent", "calls", "raw"
]


def _name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError("a name becomes a folder, so it may hold only letters, digits, '_', '-' and '.'")
    return name


def study_name(name: str) -> str:
    if name == ALL_STUDIES:
        raise ValueError(f"'{ALL_STUDIES}' stands for the summary of the studies, so it cannot name one")
    return _name(name)


def _path(path: str) -> str:
    if not path or re.search(r"[{}\n]", path):
        raise ValueError("a path cannot be empty or hold braces, which Snakemake reads as wildcards")
    return path


def _require_scale_of_kind(scale: str, kind: str) -> None:
    if scale not in scales_of(kind):
        raise ValueError(f"the scale of a layer of kind {kind} is one of {', '.join(scales_of(kind))}")


Name = Annotated[str, AfterValidator(_name)]
StudyName = Annotated[str, AfterValidator(study_name)]
FilePath = Annotated[str, AfterValidator(_path)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int | float | date) else value)
Columns = Annotated[list[str], OneOrMore]
Code = Annotated[bool | int | float | str, BeforeValidator(lambda code: str(code) if isinstance(code, date) else code)]
Codes = Annotated[list[Code], OneOrMore]
SampleType = Annotated[
    str, BeforeValidator(lambda code: SAMPLE_TYPES.get(str(code), str(code).zfill(2))), Field(pattern=r"^\d\d$")
]


class Xena(Section):
    hub: Name
    """`tcga`, `gdc`, `pancanatlas`, or a name from `hubs`."""
    dataset: str = Field(pattern=r"^[\w+][\w.+\-]*(/[\w+][\w.+\-]*)*$")
    """The data set's ID."""


class Source(Section):
    path: FilePath | None = None
    """A local file in [any known format](own-data.md#where-the-file-came-from); for a layer, also a pattern."""
    xena: Xena | None = None
    """A Xena data set, in place of `path`."""

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.xena is None):
            raise ValueError("give either `path` or `xena`")
        return self


class LayerConfig(Source):
    kind: Kind
    """Decides the filters and scales."""
    scale: Scale = "auto"
    """What the values are. `auto` tells from them, or stops; `log` is log2; `raw` uses them as they are."""
    id: str | None = None
    """Name or number of the column that names the rows. Null: the first that does not number or place them."""
    column: str | None = None
    """Which values to read, where a sample has several: `stranded_second`, `TPM`, `iBAQ`. Null: the format's usual."""
    probe_map: Source | None = None
    """Table of feature ID, `gene` and optionally `chrom`. With `start` and `end`, it turns segments into genes."""
    samples: Source | None = None
    """Sheet of `sample`, `patient` and optionally `tissue` and `batch`, where samples are not named after patients."""
    keep_features: Source | None = None
    """Use only the features listed, one on each line."""
    drop_features: Source | None = None
    """Never use the features listed."""
    sequenced: Source | None = None
    """For a MAF: the samples that were sequenced, one on each line or as cBioPortal's case list."""
    gene_panels: Source | None = None
    """For a MAF: the genes that were sequenced, one on each line or as cBioPortal's file. A pattern, for several."""
    sample_panels: Source | None = None
    """For a MAF: a table of each `sample` and its `panel`, which is the name of one of the `gene_panels` files."""

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        _require_scale_of_kind(self.scale, self.kind)
        if (self.sequenced or self.gene_panels or self.sample_panels) and not holds_mutations(self.kind):
            raise ValueError("`sequenced`, `gene_panels` and `sample_panels` are for a layer of kind mutation")
        return self


class ClinicalColumns(Section):
    id: str | None = None
    """Name or number of the column of patient or sample IDs. Null: the first that matches the layers' samples."""
    time: str | Annotated[list[str], Field(min_length=1)] | None = "OS.time"
    """Column of follow-up times; or several: the time of the event, and then those of the last contact."""
    start: str | None = None
    """Column of the dates that follow-up runs from. `time` then holds dates too."""
    date_order: Literal["dmy", "mdy"] | None = None
    """`dmy` or `mdy`, for dates such as 03/04/2011. Null: as the file's other dates show."""
    time_unit: Literal["days", "weeks", "months", "years"] | None = None
    """`days`, `weeks`, `months` or `years`. Null: the unit in the column's name, or else days."""
    event: str | None = "OS"
    """Column that says whether the event happened. Set this and `time` to null for a cohort without follow-up."""
    event_values: Codes | None = None
    """The values that mean the event, where the coding is ambiguous."""
    censored_values: Codes = []
    """Beside `event_values`: the values that mean no event, where there are several."""
    missing: dict[str, Codes] | Codes = []
    """Further codes for unknown: a list for all columns, or a list for each, as in `{age: [999]}`."""
    covariates: Columns = []
    """Columns of the clinical model, with at most 100 terms. Stages and grades are ordinal, and keep substages."""
    group: str | None = None
    """Column that links rows, such as two tumours of one donor. They share a fold and a bootstrap unit."""
    batch: Columns = []
    """Columns that subtypes and panels are checked against."""
    correct_for: Columns = []
    """Columns of batches to [correct](studies.md#batches), in the continuous layers where they show."""
    training_batches: Columns = []
    """For new patients: columns whose levels are the training batches of the same names, and get their correction."""
    describe: Columns = []
    """Columns that are only tabulated and compared with the subtypes."""
    scores: Columns = []
    """Columns of your own risk scores, where higher is worse. The panel is compared with each."""
    subgroups: Columns = []
    """Columns within whose groups the panel is judged. A measurement is split at its median."""
    where: dict[str, Annotated[Codes, Field(min_length=1)]] = {}
    """Use only rows that have the value, or one of a list of values, in each of these columns."""
    rename: dict[str, str] = {}
    """The model's name for a column, as in `{er_status: er}`. A renamed column that no key lists is a covariate."""
    recode: dict[str, dict[Code, Code | None]] = {}
    """New values by column, as in `{er: {Positive: 1, Negative: 0}}`. Null means unknown."""

    @property
    def times(self) -> list[str]:
        return [self.time] if isinstance(self.time, str) else self.time or []

    @property
    def of_outcome(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.times, self.event, self.start) if name is not None)

    def get_file_name(self, name: str) -> str:
        """Return the file's name for a column that a key lists under its name before or after `rename`."""
        file_names = {new: old for old, new in self.rename.items()}
        return name if name in self.rename else file_names.get(name, name)

    def get_model_name(self, name: str) -> str:
        return self.rename.get(name, name)

    @property
    def _listed_names(self) -> list[str]:
        batches = (*self.batch, *self.correct_for, *self.training_batches)
        group = () if self.group is None else (self.group,)
        return [*self.of_outcome, *self.covariates, *batches, *group, *self.describe, *self.scores, *self.subgroups]

    @property
    def all_covariates(self) -> list[str]:
        """`covariates`, and the renamed columns that no key lists."""
        listed = {*map(self.get_file_name, self._listed_names), *self.where}
        return [*self.covariates, *(name for name in self.rename if name not in listed)]

    def get_covariate_names(self) -> list[str]:
        """Return the covariates' names after `rename`."""
        return list(map(self.get_model_name, self.all_covariates))

    @property
    def used(self) -> list[str]:
        """Every column that is read, other than the ID, under the file's name."""
        return [*map(self.get_file_name, [*self._listed_names, *self.recode]), *self.rename, *self.where]

    @model_validator(mode="after")
    def _no_leak(self) -> Self:
        if (self.time is None) != (self.event is None):
            raise ValueError("give both `time` and `event`, or set both to null")
        if self.censored_values and self.event_values is None:
            raise ValueError("`censored_values` needs `event_values` beside it")
        if leaked := set(self.covariates) & {*self.of_outcome, *self.describe}:
            raise ValueError(
                f"'{leaked.pop()}' is the outcome or is listed under describe, so it cannot be a covariate"
            )
        if leaked := {*self.scores, *self.subgroups} & {*self.of_outcome}:
            raise ValueError(f"'{leaked.pop()}' is the outcome, so it cannot be a score or a subgroup")
        if leaked := set(self.correct_for) & {*self.of_outcome}:
            raise ValueError(f"'{leaked.pop()}' is the outcome, which a correction must never see")
        lists = (self.covariates, self.batch, self.correct_for, self.describe, self.scores, self.subgroups)
        if any(len(set(map(self.get_model_name, columns))) < len(columns) for columns in lists):
            raise ValueError("a column is listed twice")
        if len(set(self.rename.values())) < len(self.rename):
            raise ValueError("`rename` gives two columns one name")
        if renamed := {*self.rename, *self.rename.values()} & {*self.of_outcome}:
            raise ValueError(f"'{renamed.pop()}' is the outcome. Take it out of `rename`, and give the file's name")
        if self.group in self.of_outcome:
            raise ValueError(f"'{self.group}' is the outcome, so it cannot be `group`")
        if len(self.covariates) > MAX_COVARIATE_TERMS:
            raise ValueError(
                f"`clinical.covariates` lists {len(self.covariates)} columns, over the limit of {MAX_COVARIATE_TERMS}. "
                "Keep the established prognostic factors, and give the rest as a layer of kind `other`"
            )
        return self


class ClinicalTable(ClinicalColumns, Source):
    path: FilePath | Annotated[list[FilePath], Field(min_length=1)] | None = None  # type: ignore[assignment]
    """A local file; or a list of them, which are joined by patient."""

    @property
    def sources(self) -> list[Source]:
        paths = self.path if isinstance(self.path, list) else [self.path]
        return [Source(path=path, xena=self.xena) for path in dict.fromkeys(paths)]


class LayerReading(Section):
    kind: Kind
    scale: Scale = "auto"
    id: str | None = None
    column: str | None = None
    clinical_columns: tuple[str, ...] = ()
    """Names that are no features, should the file have such columns."""

    @model_validator(mode="after")
    def _scale_fits_kind(self) -> Self:
        _require_scale_of_kind(self.scale, self.kind)
        return self


class Matching(Section):
    columns: ClinicalColumns
    sample_types: list[SampleType]
    min_layers: int
    several_samples: str = "stop"
