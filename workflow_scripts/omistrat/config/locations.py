"""Where a cohort's input files lie. Imports nothing heavy."""

import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from omistrat.catalog.kinds import holds_mutations
from omistrat.catalog.xena import addresses
from omistrat.config.annotation import SIMULATED, resources_for
from omistrat.config.files import Source
from omistrat.config.run import Config
from omistrat.config.simulation import Simulation
from omistrat.formats.cbioportal import MutationLists, lists_beside
from omistrat.formats.patterns import existing_files


def hub_folder(config: Config, hub: str) -> str:
    """A mirror's files are kept apart from the hub's own."""
    return f"{hub}-{sha256(config.hubs[hub].encode()).hexdigest()[:8]}" if hub in config.hubs else hub


def simulated_files(simulation: Simulation) -> list[str]:
    tables = ["clinical.tsv", "probe_map.tsv", "planted_features.tsv", *SIMULATED.values()]
    return [*(f"{kind}.tsv.gz" for kind in simulation.features), *tables]


def source_file(config: Config, cohort: str, source: Source) -> str:
    if source.xena:
        return str(Path(config.downloads, "xena", hub_folder(config, source.xena.hub), source.xena.dataset))
    simulation = config.cohorts[cohort].simulate
    if simulation and source.path in simulated_files(simulation):
        return str(Path(config.results, cohort, "simulated", source.path))
    return os.path.normpath(Path(str(source.path)).expanduser())


def cohort_sources(config: Config, name: str, study: str | None = None) -> dict[str, Source]:
    """By role: `clinical`, and `matrix:rna`, `samples:rna`, `probe_map:rna` and so on for each layer.

    Those of one of the cohort's `studies` or `validation`, or else its own. A cohort of `studies` has none.
    """
    if study is None and config.cohorts[name].studies:
        return {}
    cohort = config.source(name, study)
    first, *further = cohort.clinical.sources
    sources = {"clinical": first} | {f"clinical:{number}": source for number, source in enumerate(further, 2)}
    for layer_name in cohort.kinds:
        sources[f"matrix:{layer_name}"] = layer = cohort.layers[layer_name]
        if holds_mutations(layer.kind) and layer.path:
            sources |= {role: Source(path=path) for role, path in files_beside(layer_name, layer.path).items()}
        if layer.gene_panels:
            sources = {
                role: source for role, source in sources.items() if not role.startswith(f"gene_panels:{layer_name}:")
            }
        sources |= {f"{role}:{layer_name}": source for role, source in layer if isinstance(source, Source)}
    return sources


def files_beside(layer: str, calls: str) -> dict[str, str]:
    """By role, the lists that a cBioPortal study keeps beside its MAF."""
    lists = lists_beside(Path(calls).expanduser())
    files = {f"{role}:{layer}": getattr(lists, role) for role in ("sequenced", "sample_panels", "meta")}
    files |= {f"gene_panels:{layer}:{number}": path for number, path in enumerate(lists.gene_panels, 1)}
    return {role: str(path) for role, path in files.items() if path}


def mutation_lists(files: Mapping[str, str | Path], layer: str) -> MutationLists:
    sequenced, sample_panels, meta = (
        by_layer(files, role).get(layer) for role in ("sequenced", "sample_panels", "meta")
    )
    panels = [path for role, path in files.items() if role.split(":")[:2] == ["gene_panels", layer]]
    return MutationLists(
        sequenced, sample_panels, meta, tuple(file for path in panels for file in existing_files(path))
    )


def cohort_files(config: Config, name: str, study: str | None = None) -> dict[str, str]:
    """By the same roles."""
    return {role: source_file(config, name, source) for role, source in cohort_sources(config, name, study).items()}


def files_with_studies(config: Config, name: str) -> dict[str, str]:
    """The cohort's own, and its studies' as `first/clinical` and so on."""
    return cohort_files(config, name) | {
        f"{study}/{role}": path
        for study in config.cohorts[name].every_study
        for role, path in cohort_files(config, name, study).items()
    }


def side_files(download: str) -> dict[str, Path]:
    """They are not outputs, so that a file put in place by hand needs none and a cut transfer survives its job."""
    return {"partial": Path(f"{download}.partial"), "record": Path(f"{download}.json")}


def download_settings(config: Config, hub: str, dataset: str) -> dict[str, Any]:
    file = Path(config.downloads, "xena", hub_folder(config, hub), dataset)
    return {"addresses": addresses(hub, dataset, config.hubs.get(hub)), "destination": file} | side_files(str(file))


def user_files(config: Config, name: str) -> list[str]:
    """Every file that the config names for a cohort, other than downloads."""
    cohort, downloads = config.cohorts[name], str(Path(config.downloads, "xena")) + os.sep
    annotation = (place for place in resources_for(cohort, config.annotation).values() if isinstance(place, str))
    edges = None if cohort.subtypes.graph.edges == "correlation" else cohort.subtypes.graph.edges
    signatures = cohort.panels.compare.values() if cohort.panels.enabled else ()
    named = (cohort.folds, edges, *signatures, *annotation)
    further = (os.path.normpath(Path(path).expanduser()) for path in named if path)
    return [*(path for path in files_with_studies(config, name).values() if not path.startswith(downloads)), *further]


def by_layer(files: Mapping[str, str | Path], role: str) -> dict[str, Path]:
    return {key.partition(":")[2]: Path(path) for key, path in files.items() if key.startswith(f"{role}:")}
