"""Files that are no table: what each looks like, and how to get a table from it."""

import re
from pathlib import Path

from omistrat.errors import UserError

START_BYTES = 600
_RAW = "It holds raw data. Give the table of values that your pipeline makes from it."
_FROM_R = "In R, save the matrix or table with write.csv."
# What the first bytes match, once any compression is undone.
_SIGNATURES = [
    (rb"##fileformat=VCF", "a VCF", "Annotate it and convert it to a MAF, for instance with vcf2maf."),
    (rb"version https://git-lfs", "a Git LFS pointer, and not the data", "Fetch the file with `git lfs pull`."),
    (rb"(?i)\s*<(!doctype html|html)", "a web page", "The download may have failed. Download the file again."),
    (rb"\s*<\?xml", "XML", "From the GDC, take the clinical TSV; from GEO, the series matrix."),
    (rb'\s*(\[\s*)?\{\s*"', "JSON", "Download the table as TSV."),
    (rb"\^(DATABASE|SERIES) = .*", "GEO's SOFT format", "Download the series matrix instead."),
    (rb"%%MatrixMarket", "a sparse matrix without names", "Save it with its names, as .h5ad or TSV."),
    (rb"@HD\t|@SQ\t|BAM\x01|CRAM[\x02\x03]|@\S+.*\n[ACGTN]{20}", "sequencing reads", _RAW),
    (rb"IDAT[\x00-\x09]", "an Illumina IDAT file", _RAW),
    (rb"\[CEL\]|\x40\0\0\0\x04\0\0\0|\x3b\x01\0\0", "an Affymetrix CEL file", _RAW),
    (rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]", "an R object", _FROM_R),
    (rb"\$FL[23]@", "an SPSS data file", "In SPSS, export it as CSV (UTF-8) or xlsx."),
    (rb"<stata_dta>", "a Stata data file", "In Stata, save it with `export delimited`."),
    (rb"\0{12}\xc2\xea\x81\x60", "a SAS data file", "In SAS, export it as CSV."),
    (rb"\xd0\xcf\x11\xe0", "an old Excel workbook (xls)", "Save it as xlsx or as 'CSV UTF-8'."),
    (rb"\x89HDF", "an HDF5 file", "For kallisto, give abundance.tsv. Save AnnData with the suffix .h5ad."),
    (rb"%PDF", "a PDF", "Copy its table into a spreadsheet, and save that."),
    (rb"PK\x03\x04", "a zip archive", "Unpack it, and name the table in it. A workbook's name must end in .xlsx."),
    (rb"(?s).{257}ustar", "a tar archive", "Unpack it, or let `omistrat init --from FOLDER` do so."),
]


def refuse_foreign(path: Path, start: bytes) -> None:
    for signature, what, advice in _SIGNATURES:
        if re.match(signature, start):
            raise UserError(f"{path}: this looks like {what}. {advice}")
