"""Each format at full size, beside our plain reader on as many values and beside the usual way in Python."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import row, timed
from omistrat.data.probe_maps import read_probe_map
from omistrat.formats.cbioportal import MutationLists
from omistrat.formats.matrix_files import NO_HINTS, Hints, open_matrix

RNG = np.random.default_rng(0)
PEAK = (
    "import sys, pathlib; from omistrat.data.probe_maps import read_probe_map as read; read(pathlib.Path(sys.argv[1]))"
)
PEAK += "; print(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"


def _write(path, table, head="", tail="", separator="\t", header=True):
    options = pa.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with path.open("wb") as file:
        file.write((head + (separator.join(table.columns) + "\n") * header).encode())
        pa.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
        file.write(tail.encode())
    return path


def _matrix(features, samples, first="gene"):
    values = pd.DataFrame(RNG.normal(8, 2, (features, samples)).round(4)).add_prefix("S")
    values.insert(0, first, [f"ENSG{number:011d}" for number in range(features)])
    return values


def _ours(path, hints=NO_HINTS):
    file = open_matrix(path, hints)
    return sum(values.size for _, values in file.blocks(list(file.columns)))


_pandas = partial(pd.read_csv, sep="\t", index_col=0)


def _matrices(folder):
    table = _matrix(54_675, 500, "ID_REF")
    head, tail = '!Series_title\t"x"\n!series_matrix_table_begin\n', "!series_matrix_table_end\n"
    yield "GEO series matrix", _write(folder / "geo", table, head, tail), table, partial(_pandas, comment="!")
    table.insert(1, "Description", "na")
    path = _write(folder / "gct", table, "#1.2\n54675\t500\n")
    yield "GCT", path, table.drop(columns="Description"), partial(_pandas, skiprows=2)
    table = _matrix(20_531, 1200, "Hybridization REF")
    head = "\t".join(table.columns) + "\ngene_id" + "\tnormalized_count" * 1200 + "\n"
    yield "Firehose", _write(folder / "firehose", table, head, header=False), table, partial(_pandas, skiprows=[1])

    def pivoted(path):
        return pd.read_csv(path, sep="\t").pivot(index="gene", columns="sample", values="value")

    table = _matrix(20_000, 500)
    yield "long table", _write(folder / "long", table.melt("gene", var_name="sample")), table, pivoted
    table = _matrix(10_000, 300, "Protein IDs")
    measures = ("Peptides ", "Unique peptides ", "Sequence coverage ", "Intensity ", "LFQ intensity ")
    groups = pd.concat([table.iloc[:, :1], *(table.iloc[:, 1:].add_prefix(name) for name in measures)], axis=1)
    yield "MaxQuant", _write(folder / "groups", groups.assign(Reverse="")), table, _pandas


def _star(folder):
    table = _matrix(60_660, 500)
    for sample in table.columns[1:]:
        counts, tpm = np.rint(2 ** table[sample]).astype(int), table[sample]
        one = {"gene_id": table["gene"], "gene_name": "SYMBOL1", "gene_type": "protein_coding"}
        one |= dict.fromkeys(["unstranded", "stranded_first", "stranded_second"], counts)
        one |= dict.fromkeys(["tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"], tpm)
        _write(folder / f"{sample}.star", pd.DataFrame(one), "# gene-model: GENCODE v36\n")

    def joined(pattern):
        columns = (_pandas(path, skiprows=1, usecols=["gene_id", "unstranded"]) for path in folder.glob(pattern.name))
        return pd.concat(columns, axis=1)

    return "STAR, a file for each sample", folder / "*.star", table, joined


def _segments(folder):
    cuts = np.sort(RNG.integers(1, 130_000_000, (1100 * 23, 12)), axis=1)
    table = pd.DataFrame({"ID": np.repeat([f"S{number}" for number in range(1100)], 23 * 11)})
    table["chrom"] = np.tile(np.repeat(np.arange(1, 24), 11), 1100)
    table["loc.start"], table["loc.end"] = cuts[:, :-1].ravel() + 1, cuts[:, 1:].ravel() + 1
    table["seg.mean"] = RNG.normal(0, 0.3, len(table)).round(4)

    def binned(path):
        found = pd.read_csv(path, sep="\t")
        first, last = ((found[side] - 1) // 10**6 for side in ("loc.start", "loc.end"))
        found = found.loc[found.index.repeat(last - first + 1)]
        found["bin"] = first + found.groupby(level=0).cumcount()
        ends = np.minimum(found["loc.end"], (found["bin"] + 1) * 10**6)
        found["bases"] = ends - np.maximum(found["loc.start"] - 1, found["bin"] * 10**6)
        found["sum"] = found["bases"] * found["seg.mean"]
        sums = found.groupby(["chrom", "bin", "ID"])[["sum", "bases"]].sum()
        return (sums["sum"] / sums["bases"]).unstack()

    return "SEG", _write(folder / "a.seg", table), _matrix(2990, 1100), binned


def _maf(folder):
    size = 900_000
    table = pd.DataFrame(
        {
            "Hugo_Symbol": pd.Series(RNG.integers(0, 19_000, size)).map("GENE{}".format),
            **{f"column_{number}": ["annotation", 123456, ""][number % 3] for number in range(110)},
        }
    )
    table.insert(8, "Variant_Classification", RNG.choice(["Missense_Mutation", "Silent", "Intron"], size))
    table.insert(15, "Tumor_Sample_Barcode", pd.Series(RNG.integers(0, 530, size)).map("S{}".format))
    table.insert(25, "Mutation_Status", "Somatic")

    def tabulated(path, **options):
        calls = pd.read_csv(path, sep="\t", **options).query("Variant_Classification == 'Missense_Mutation'")
        return calls.groupby(["Hugo_Symbol", "Tumor_Sample_Barcode"]).size().unstack(fill_value=0) > 0

    return "MAF", _write(folder / "a.maf", table), _matrix(19_000, 530), tabulated


def _manifest(folder):
    probes = pd.Series(np.arange(937_000)).map("cg{:08d}".format)
    genes = pd.Series(RNG.integers(0, 60_000, len(probes))).map("GENE{0};GENE{0}".format)
    table = pd.DataFrame({"IlmnID": probes + "_TC21", "Name": probes, "CHR": "chr1", "UCSC_RefGene_Name": genes})
    table = table.assign(**{f"column_{number}": "ACGT" * (30 if number < 4 else 2) for number in range(46)})
    path = _write(folder / "manifest", table, "Illumina, Inc.\n[Assay]\n", "[Controls]\n1,STAINING\n", ",")
    theirs, _ = timed(lambda: pd.read_csv(path, skiprows=2, usecols=range(4), low_memory=False))
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path])) / 1024
    ours, _ = timed(lambda: read_probe_map(path))
    return row("formats", "Illumina manifest, 937,000 probes", "pandas", ours, theirs, f"peak {peak:.0f} MB")


def _cases(folder):
    yield from _matrices(folder)
    for make in (_star, _segments, _maf):
        yield make(folder)


def formats():
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, path, twin, usual in _cases(folder):
            hints = Hints(mutations=MutationLists()) if name == "MAF" else NO_HINTS
            ours, theirs = timed(partial(_ours, path, hints))[0], timed(partial(usual, path))[0]
            plain, _ = timed(partial(_ours, _write(folder / "plain", twin.rename(columns={twin.columns[0]: "gene"}))))
            given = f"{name}, {len(twin):,} x {twin.shape[1] - 1:,}"
            yield row("formats", given, "pandas", ours, theirs, f"{ours / plain:.1f} times our plain reader's time")
            if name == "MAF":
                theirs, _ = timed(partial(usual, path, usecols=[0, 8, 15]))
                yield row("formats", given, "pandas, three columns", ours, theirs)
        yield _manifest(folder)
