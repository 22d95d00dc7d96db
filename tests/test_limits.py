"""Huge and mangled files are read or refused, in little memory, with a message that fits a screen."""

import gzip
import resource
import subprocess
import tarfile
from contextlib import suppress

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from made_up import GENES, IDS, follow_up, log_values
from omistrat.errors import UserError
from omistrat.formats import chunks, long_tables, seg, workbook
from omistrat.formats.archives import unpacked
from omistrat.formats.matrix_files import open_matrix
from omistrat.formats.numbers import Dialect
from project import BIN

LONG_TABLE = b"sample\tgene\tvalue\n" + "".join(f"{id}\t{gene}\t1.5\n" for id in IDS for gene in GENES[:8]).encode()
MAF = b"Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\nTP53\tP000\tSilent\n"
SEG = b"sample\tchrom\tstart\tend\tseg.mean\nP000\t1\t1\t5\t0.5\n"
SAMPLE_FILE = b"gene\tcount\nA\t1\nB\t2\n"


def write_repeated(path, start, piece, repeat_count):
    path.write_bytes(gzip.compress(start) + gzip.compress(piece) * repeat_count)


def check_in_4_gb(study, **keys):
    (study.folder / "config.yaml").write_text(yaml.safe_dump(study.config(**keys)))
    done = subprocess.run(
        [BIN / "omistrat", "check"],
        cwd=study.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert "Traceback" not in done.stderr and len(done.stderr) < 1000
    return done.stdout + done.stderr


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD3", "A1048576"])
def test_a_workbook_with_a_far_stray_cell_is_read(study, cell):
    book = openpyxl.Workbook()
    for row in [["id", "OS.time", "OS", "age"], *follow_up().itertuples()]:
        book.active.append(row)
    book.active[cell] = "note"
    book.save(study.folder / "clinical.xlsx")
    assert "matched: 120 of 120 patients" in check_in_4_gb(study, clinical={"path": "clinical.xlsx"})


@pytest.mark.parametrize(
    ("role", "start", "piece", "repeats", "message"),
    [
        ("layer", b"", b"a" * 1_000_000, 190, "limit of 50 MB"),
        ("layer", b"", b"1\t" * 20_000_000 + b"\n", 5, "limit of 2,000,000 columns"),
        ("layer", b"gene\tP000\n", b"g\t1\n" * 1_000_000, 400, "limit of 10,000,000 lines"),
        ("clinical", b"id\tOS.time\tOS\n", b"p\t1\t1\n" * 1_000_000, 400, "limit of 200,000 lines"),
        ("clinical", b"id\tOS.time\tOS\np\t1\t1\n", b"\n" * 1_000_000, 400, "limit of 200,000 lines"),
        ("layer", LONG_TABLE, b"P000\tG0\t0.5\n" * 700_000, 600, "limit of 150,000,000 lines"),
    ],
    ids=["long line", "many columns", "many features", "many patients", "blank lines", "long table"],
)
def test_input_past_a_limit_is_refused_without_being_held(study, role, start, piece, repeats, message):
    write_repeated(study.folder / "huge.gz", start, piece, repeats)
    assert message in check_in_4_gb(study, **{role: {"path": "huge.gz"}})


@pytest.mark.parametrize(
    ("kind", "start", "file_count", "message"),
    [
        ("mutation", MAF, 2, "limit of 150,000,000 lines"),
        ("cnv", SEG, 1, "limit of 50,000,000 lines"),
        ("expression", SAMPLE_FILE, 1, "limit of 5,000,000 lines"),
    ],
    ids=["MAF", "SEG", "per-sample files"],
)
def test_the_records_of_a_pattern_are_counted_before_they_are_parsed(study, kind, start, file_count, message):
    for index in range(file_count):
        write_repeated(study.folder / f"P00{index}.gz", start, b"\n" * 1_000_000, 80)
    with pytest.raises(UserError, match=message):
        study.match({"kind": kind, "path": "P*.gz"})


@pytest.mark.parametrize(
    ("module", "limit_name", "content", "message"),
    [
        (chunks, "MAX_NAMES", LONG_TABLE, "limit of 2 distinct names"),
        (long_tables, "MAX_NAMESAKE_CELLS", LONG_TABLE + f"P000\t{GENES[0]}\t9\n".encode(), "have several rows"),
        (seg, "MAX_SEGMENTS_PER_SAMPLE", SEG + b"P000\t1\t6\t9\t0.5\n" * 2, "limit of 2 segments"),
        (seg, "MAX_BINS", SEG + b"P000\t2\t1\t2000000\t0.5\n", "limit of 2 bins"),
    ],
    ids=["names", "namesakes", "segments", "bins"],
)
def test_what_is_built_from_records_is_limited(tmp_path, monkeypatch, module, limit_name, content, message):
    monkeypatch.setattr(module, limit_name, 2)
    (tmp_path / "records.tsv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        open_matrix(tmp_path / "records.tsv")


@pytest.mark.parametrize(
    ("start", "piece", "message"),
    [
        (b"attrib_name" + b"\tP" * 4000 + b"\n", (b"a" + b"\t1" * 4000 + b"\n") * 100, "limit of 30,000,000 cells"),
        (b"!Series_title\tx\n", b"!Sample_title\t" + b"x" * 2_500_000 + b"\n", "limit of 200 MB of text"),
    ],
    ids=["cells", "GEO preamble"],
)
def test_a_wide_clinical_table_is_refused_before_it_is_parsed(study, start, piece, message):
    write_repeated(study.folder / "clinical.gz", start, piece, 100)
    with pytest.raises(UserError, match=message):
        study.clinical(path="clinical.gz")


def test_a_workbook_is_measured_before_it_is_parsed(study, monkeypatch):
    follow_up().to_excel(study.folder / "clinical.xlsx")
    monkeypatch.setattr(workbook, "MAX_CELLS", 100)
    monkeypatch.delattr(openpyxl, "load_workbook")
    with pytest.raises(UserError, match="limit of 100 cells"):
        study.clinical(path="clinical.xlsx")


def test_a_parquet_table_is_measured_before_its_repeated_text_is_expanded(tmp_path):
    names = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 100_000])
    pq.write_table(pa.table({"sample": names, "gene": names}), tmp_path / "long.parquet", store_schema=False)
    with pytest.raises(UserError, match="limit of 1,000 MB of text"):
        open_matrix(tmp_path / "long.parquet")


def test_an_archive_that_expands_too_far_is_refused_before_it_is_unpacked(tmp_path):
    member = tarfile.TarInfo("data.txt")
    member.size = 3_000_000_000
    write_repeated(tmp_path / "study.tar.gz", member.tobuf(), bytes(10_000_000), 300)
    with pytest.raises(UserError, match=r"limit of 2\.0 GB"):
        unpacked(tmp_path / "study.tar.gz", tmp_path)
    assert list((tmp_path / "unpacked").iterdir()) == []


def test_a_lack_of_memory_is_not_called_a_damaged_file(tmp_path, monkeypatch):
    (tmp_path / "long.tsv").write_bytes(LONG_TABLE)
    monkeypatch.setattr(pa.csv, "read_csv", lambda *arguments: pa.allocate_buffer(1 << 60))
    with pytest.raises(UserError, match=r"long\.tsv: out of memory"):
        open_matrix(tmp_path / "long.tsv")


def test_a_patient_on_thousands_of_lines_gets_a_short_message(study):
    table = follow_up().sample(5000, replace=True, random_state=0).set_axis(["P000" + "x" * 9000] * 5000)
    with pytest.raises(UserError, match="conflicting values") as refusal:
        study.clinical(table)
    assert len(str(refusal.value)) < 500


JUNK = st.sampled_from(
    [*b'\t\n\r,;" #.-+e0\x00\xff', b"\xef\xbb\xbf", b"NA", b"inf", b"1e999", b"999", b"\t\t", b"1.234"]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), JUNK), min_size=1, max_size=4)


def mangled(content, edits):
    for place, length, junk in edits:
        at = int(place**3 * len(content))  # mostly near the header
        content = content[:at] + (bytes([junk]) if isinstance(junk, int) else junk) + content[at + length :]
    return content


@pytest.mark.parametrize("name", ["x.tsv", "clinical.tsv", "sheet.tsv", "map.tsv", "x.parquet", "clinical.xlsx"])
@settings(max_examples=40)
@given(edits=EDITS)
def test_a_mangled_file_is_read_or_refused(study, name, edits):
    values, clinical = log_values().iloc[:12, :40], follow_up(stage=["Stage I", "Stage IIB"] * 60)[:40]
    study.save("x.tsv", values).save("clinical.tsv", clinical)
    study.save("sheet.tsv", IDS.to_frame(name="patient").rename_axis("sample").assign(tissue="tumour")[:40])
    study.save("map.tsv", GENES.to_frame().rename_axis("id").assign(chrom="chr1")[:12])
    if name == "x.parquet":
        values.to_parquet(study.folder / name)
    elif name == "clinical.xlsx":
        clinical.to_excel(study.folder / name)
    (study.folder / name).write_bytes(mangled((study.folder / name).read_bytes(), edits))
    layer = {"path": name if name.startswith("x") else "x.tsv", "samples": "sheet.tsv", "probe_map": "map.tsv"}
    columns = {"path": name if name.startswith("clinical") else "clinical.tsv", "covariates": ["age", "stage"]}
    try:
        study.check(layer, columns)
    except UserError as refusal:
        assert len(str(refusal)) < 1600


@given(
    st.lists(st.integers(0, 9_999_999), min_size=1, max_size=30),
    st.integers(0, 4),
    st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]),
    st.sampled_from("\t;"),
)
def test_numbers_in_any_countrys_style_are_read_rightly_or_refused(whole, decimals, marks, separator):
    values = [number / 10**decimals for number in (*whole, 250)]
    cells = [f"{value:,.{decimals}f}".translate({ord("."): marks[0], ord(","): marks[1]}) for value in values]
    style = Dialect(separator, None).style(cells)
    with suppress(ValueError):
        assert [style.parse(cell) for cell in cells] == pytest.approx(values)
