"""Made-up downloads, laid out as cBioPortal, the GDC and GEO hand them out."""

import gzip
import shutil
import tarfile
from uuid import UUID

import numpy as np
import pandas as pd

from made_up import GENES, IDS, N, as_text, follow_up, log_values

BARCODES = pd.Index([f"TCGA-ZZ-{9000 + number}" for number in range(N)])
ENSEMBL = pd.Index([f"ENSG{number:011d}.7" for number in range(len(GENES))])
ACCESSIONS = pd.Index([f"GSM{9_000_000 + number}" for number in range(N)])
COUNTS = np.rint(2 ** (log_values() + 3)).astype(int)
CALLS = (log_values(5, 1).sub(log_values(5, 1).mean(axis=1), axis=0) > 1).astype(int)[:30]
STAGES = np.array(["Stage I", "Stage IIA", "Stage IIIC", "Stage IV"])[np.arange(N) % 4]


def uuid(number):
    return str(UUID(int=(number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def write(path, *parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = "".join(part if isinstance(part, str) else as_text(part) for part in parts).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def pack(folder, archive, keep_top=True):
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        tar.add(folder, folder.name if keep_top else "")
    shutil.rmtree(folder)


def maf(calls):
    """With a silent call for each non-silent one, in a gene that has no other."""
    rows = (
        calls.stack()
        .loc[lambda value: value == 1]
        .index.to_frame(index=False, name=["Hugo_Symbol", "Tumor_Sample_Barcode"])
    )
    rows = rows.assign(Chromosome=17, Start_Position=7, Variant_Classification="Missense_Mutation")
    return pd.concat([rows, rows.assign(Hugo_Symbol="TTN", Variant_Classification="Silent")], ignore_index=True)


def star_counts(counts):
    tallies = [
        [name, "", "", 900, 900, 900, ""] for name in ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
    ]
    table = pd.DataFrame(
        {"gene_id": ENSEMBL, "gene_name": GENES, "gene_type": "protein_coding", "unstranded": counts.to_numpy()}
    )
    table = table.assign(stranded_first=1, stranded_second=counts.to_numpy() * 2, tpm_unstranded=0.5)
    return ["# gene-model: made up\n", list(table), *tallies, table.to_csv(sep="\t", index=False, header=False)]


def series_matrix(values, characteristics, kind="Expression profiling by array"):
    def quoted(key, cells):
        return [key, *(f'"{cell}"' for cell in cells)]

    return [
        quoted("!Series_title", ["A made-up series"]),
        quoted("!Series_type", [kind]),
        "\n",
        quoted("!Sample_title", IDS),
        quoted("!Sample_geo_accession", ACCESSIONS),
        *(quoted("!Sample_characteristics_ch1", cells) for cells in characteristics),
        "!series_matrix_table_begin\n",
        quoted('"ID_REF"', ACCESSIONS),
        values.to_csv(sep="\t", header=False, na_rep="null"),
        "!series_matrix_table_end\n",
    ]


def geo_characteristics():
    """As in real series, a sample that lacks one characteristic has its later ones moved up."""
    table = follow_up()
    cells = [
        [*([f"age: {age}"] if number % 7 else []), f"overall survival (days): {time}", f"os event: {event}", ""][:3]
        for number, (time, event, age) in enumerate(table.to_numpy())
    ]
    return list(zip(*cells, strict=True))


def geo_download(folder, sequencing=False):
    values = log_values()[: 0 if sequencing else None].rename(lambda gene: f"{gene[1:]}_at")
    write(folder / "GSE0_series_matrix.txt.gz", *series_matrix(values, geo_characteristics()))
    if sequencing:
        write(folder / "GSE0_raw_counts.tsv.gz", COUNTS)
    else:
        platform = pd.DataFrame({"ID": values.index, "Gene title": "a gene", "Gene symbol": GENES})
        write(
            folder / "GPL0.annot.gz",
            "^Annotation\n#ID = probe\n!platform_table_begin\n",
            platform,
            "!platform_table_end\n",
        )
    return folder


def gdc_clinical():
    """Two treatments for each diagnosis, and an earlier tumour in some. Follow-up is in a table of its own."""
    table, dead = follow_up(), follow_up()["OS"].to_numpy() == 1
    case = {"project.project_id": "TCGA-ZZ", "cases.case_id": list(map(uuid, range(N))), "cases.submitter_id": BARCODES}
    rows = pd.DataFrame(case).assign(
        **{
            "demographic.age_at_index": table["age"].to_numpy(),
            "demographic.days_to_death": np.where(dead, table["OS.time"].astype(str), "'--"),
            "demographic.vital_status": np.where(dead, "Dead", "Alive"),
            "diagnoses.age_at_diagnosis": table["age"].to_numpy() * 365,
            "diagnoses.ajcc_pathologic_stage": STAGES,
            "diagnoses.days_to_last_follow_up": np.where(np.arange(N) % 2, (table["OS.time"] // 2).astype(str), "'--"),
            "diagnoses.diagnosis_is_primary_disease": "true",
        }
    )
    earlier = rows[::9].assign(
        **{"diagnoses.diagnosis_is_primary_disease": "false", "diagnoses.ajcc_pathologic_stage": "Stage 0"}
    )
    treatments = (
        pd.concat([earlier, rows]).assign(**{"treatments.treatment_type": kind}) for kind in ("Drug", "Radiation")
    )
    visits = (table["OS.time"].to_numpy() // share for share in (3, 1))
    visits = pd.concat(pd.DataFrame(case | {"follow_ups.days_to_follow_up": days}) for days in visits)
    return pd.concat(treatments, ignore_index=True), visits.reset_index(drop=True)


def gdc_download(folder):
    """Counts for each tumour, for a few normal tissues and for one second vial; and a MAF for each tumour."""
    sheet, cart = [], folder / "cart"
    samples = [(patient, "01A") for patient in range(N)] + [(0, "11A"), (1, "11A"), (2, "01B")]
    for number, (patient, vial) in enumerate(samples):
        name, barcode = f"{uuid(number + 1000)}.rna_seq.augmented_star_gene_counts.tsv", f"{BARCODES[patient]}-{vial}"
        write(cart / uuid(number + 2000) / name, *star_counts(COUNTS.iloc[:, patient if vial == "01A" else 50]))
        tissue = ["Normal", "Not Applicable"] if vial == "11A" else ["Tumor", "Primary"]
        sheet.append([uuid(number + 2000), name, BARCODES[patient], barcode, *tissue, "Solid Tissue"])
    for patient, barcode in enumerate(BARCODES):
        name = f"{uuid(patient + 3000)}.wxs.aliquot_ensemble_masked.maf.gz"
        calls = CALLS.iloc[:, [patient]].set_axis([f"{barcode}-01A-11D-A000-09"], axis=1) * (patient != 3)
        write(cart / uuid(patient + 4000) / name, "#version gdc-1.0.0\n", maf(calls))
        pair = [f"{barcode}, {barcode}", f"{barcode}-10A, {barcode}-01A", "Normal, Tumor", "Not Applicable, Primary"]
        sheet.append([uuid(patient + 4000), name, *pair, "Peripheral Blood NOS, Solid Tissue"])
    write(cart / "MANIFEST.txt", ["id", "filename", "md5", "size", "state"], ["a", "b", "c", 1, "validated"])
    pack(cart, folder / "gdc_download_20270104.tar.gz", keep_top=False)
    header = ["File ID", "File Name", "Case ID", "Sample ID", "Tissue Type", "Tumor Descriptor", "Specimen Type"]
    write(folder / "gdc_sample_sheet.2027-01-04.tsv", header, *sheet)
    for name, table in zip(("clinical.tsv", "follow_up.tsv"), gdc_clinical(), strict=True):
        write(folder / "tables" / name, table)
    pack(folder / "tables", folder / "clinical.cart.2027-01-04.tar.gz", keep_top=False)
    write(folder / "metadata.cart.2027-01-04.json", '[{"data_format": "TSV"}]')
    return folder


def cbioportal_table(table):
    return [["#" + name.title() if not place else name.title() for place, name in enumerate(table)]] * 4 + [table]


def cbioportal_study(folder):
    """P000 to P004 were not sequenced, P005 has no call, and P100 onwards had a panel of ten genes."""
    samples, table = IDS + "-T1", follow_up()

    def profile(name, alteration, datatype, *content, stable_id="x"):
        keys = {"genetic_alteration_type": alteration, "datatype": datatype, "stable_id": stable_id}
        write(
            folder / f"meta_{name}.txt",
            *(f"{key}: {value}\n" for key, value in keys.items()),
            f"data_filename: data_{name}.txt",
        )
        write(folder / f"data_{name}.txt", *content)

    def matrix(values):
        return (
            values.set_axis(samples, axis=1)
            .assign(Entrez_Gene_Id=range(1, len(values) + 1))
            .rename_axis("Hugo_Symbol")[["Entrez_Gene_Id", *samples]]
        )

    patients = pd.DataFrame({"PATIENT_ID": IDS, "AGE_AT_DIAGNOSIS": table["age"].to_numpy(), "SEX": "Female"})
    patients["OS_MONTHS"] = (table["OS.time"] / (365.25 / 12)).to_numpy()
    patients["OS_STATUS"] = np.where(table["OS"], "1:DECEASED", "0:LIVING")
    sheet = pd.DataFrame(
        {"PATIENT_ID": IDS, "SAMPLE_ID": samples, "SAMPLE_TYPE": "Primary", "TUMOR_STAGE": np.arange(N) % 4 + 1}
    )
    sheet = pd.concat(
        [sheet, sheet[7:9].assign(SAMPLE_ID=IDS[7:9] + "-M1", SAMPLE_TYPE="Metastasis")], ignore_index=True
    )
    profile("clinical_patient", "CLINICAL", "PATIENT_ATTRIBUTES", *cbioportal_table(patients))
    profile("clinical_sample", "CLINICAL", "SAMPLE_ATTRIBUTES", *cbioportal_table(sheet))
    profile("mrna", "MRNA_EXPRESSION", "CONTINUOUS", matrix(log_values()).assign(**{"P007-M1": 1.0}))
    profile("a_zscores", "MRNA_EXPRESSION", "Z-SCORE", matrix(log_values(1) - 5))
    profile("cna", "COPY_NUMBER_ALTERATION", "DISCRETE", matrix((log_values(2, 2) - 5).round().clip(-2, 2).astype(int)))
    profile("rppa", "PROTEIN_LEVEL", "LOG2-VALUE", matrix(log_values(3)).iloc[:, :12])
    calls = CALLS.set_axis(samples, axis=1).copy()
    calls.iloc[:, :6], calls.iloc[10:, 100:] = 0, 0
    profile("mutations", "MUTATION_EXTENDED", "MAF", maf(calls), stable_id="mutations")
    panels = pd.DataFrame({"SAMPLE_ID": samples, "mutations": ["NA"] * 5 + ["WXS"] * 95 + ["TEN"] * 20})
    profile("gene_panel_matrix", "GENE_PANEL_MATRIX", "GENE_PANEL_MATRIX", panels)
    write(folder / "data_gene_panel_ten.txt", "stable_id: TEN\n", ["gene_list:", *GENES[:10]])
    write(folder / "case_lists/cases_sequenced.txt", "stable_id: study_sequenced\n", ["case_list_ids:", *samples[5:]])
    write(folder / "meta_study.txt", "cancer_study_identifier: study\n")
    return folder
