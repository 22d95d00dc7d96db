"""The genes behind the antibodies of TCGA's protein arrays. The list is model-compiled, from their targets' symbols."""

import re
from collections.abc import Sequence

# Antibodies that are named otherwise than their genes, each with those genes.
_LISTED = """
14-3-3_beta=YWHAB 14-3-3_epsilon=YWHAE 14-3-3_zeta=YWHAZ 4E-BP1=EIF4EBP1 53BP1=TP53BP1 A-Raf=ARAF ACC=ACACA,ACACB
ACC1=ACACA ADAR1=ADAR AMPK=PRKAA1 AMPK_alpha=PRKAA1 ARHI=DIRAS3 Acetyl-a-Tubulin-Lys40=TUBA1B Akt=AKT1,AKT2,AKT3
Annexin-1=ANXA1 Annexin_I=ANXA1 Annexin_VII=ANXA7 B-Raf=BRAF Bak=BAK1 Bap1-c-4=BAP1 Bcl-2=BCL2 Bcl-xL=BCL2L1
Beclin=BECN1 Bim=BCL2L11 C-Raf=RAF1 CD20=MS4A1 CD26=DPP4 CD31=PECAM1 CD49b=ITGA2 CK5=KRT5 Caspase-3=CASP3
Caspase-7=CASP7 Caspase-8=CASP8 Caspase-9=CASP9 Caveolin-1=CAV1 Chk1=CHEK1 Chk2=CHEK2 Chromogranin-A-N-term=CHGA
Claudin-7=CLDN7 Collagen_VI=COL6A1 Cyclin_B1=CCNB1 Cyclin_D1=CCND1 Cyclin_E1=CCNE1 Cyclin_E2=CCNE2 DJ-1=PARK7
Di-Ras3=DIRAS3 E-Cadherin=CDH1 ER-alpha=ESR1 ERK2=MAPK1 ETS-1=ETS1 FOXO3a=FOXO3 Fibronectin=FN1 GCN5L2=KAT2A
GSK3=GSK3A,GSK3B GSK3-alpha-beta=GSK3A,GSK3B HER2=ERBB2 HER3=ERBB3 HSP70=HSPA1A Heregulin=NRG1 IRF-1=IRF1 JAB1=COPS5
JNK=MAPK8 JNK2=MAPK9 K-Ras=KRAS Ku80=XRCC5 LCN2a=LCN2 LKB1=STK11 MAPK=MAPK1,MAPK3 MEK1=MAP2K1 MIG-6=ERRFI1
Myosin-IIa=MYH9 N-Cadherin=CDH2 N-Ras=NRAS NF-kB-p65=RELA Napsin-A=NAPSA Nrf2=NFE2L2 P-Cadherin=CDH3 PAI-1=SERPINE1
PARP=PARP1 PARP-Ab-3=PARP1 PDK1=PDPK1 PI3K-p110-alpha=PIK3CA PI3K-p85=PIK3R1 PKC-alpha=PRKCA PKC-delta=PRKCD
PKC-pan_BetaII=PRKCB PR=PGR PRAS40=AKT1S1 Paxillin=PXN Pea-15=PEA15 Rab11=RAB11A,RAB11B Raptor=RPTOR Rb=RB1 S6=RPS6
SCD1=SCD SF2=SRSF1 SHP-2=PTPN11 STAT5-alpha=STAT5A Shc=SHC1 Smac=DIABLO Snail=SNAI1 Stathmin=STMN1 Synaptophysin=SYP
TAZ=WWTR1 TTF1=NKX2-1 Thymidilate-Synthase=TYMS Transglutaminase=TGM2 Tuberin=TSC2 VEGFR2=KDR YAP=YAP1 YB-1=YBX1
alpha-Catenin=CTNNA1 beta-Catenin=CTNNB1 c-Abl=ABL1 c-Jun=JUN c-Kit=KIT c-Met=MET c-Myc=MYC cIAP=BIRC2 eIF4G=EIF4G1
p16_INK4a=CDKN2A p21=CDKN1A p27=CDKN1B p38=MAPK14 p38_MAPK=MAPK14 p53=TP53 p62-LCK-ligand=SQSTM1 p63=TP63
p70S6K=RPS6KB1 p90RSK=RPS6KA1
"""
# The host and validation codes, as in -R-V; and before them a phosphorylated site or a cleaved form.
_CODES, _FORM = re.compile(r"[-._][RMG][-._][VCE]$"), re.compile(r"[-._](p[STY]\d|cleaved).*")
ARRAY_SHARE, FEWEST_RENAMED = 0.2, 2


def _key(target: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", target.upper())


_GENES = {_key(name): genes for name, genes in (entry.split("=") for entry in _LISTED.split())}


def _target(name: str) -> str:
    return _key(_FORM.sub("", _CODES.sub("", name)))


def antibody_genes(names: Sequence[str]) -> list[str] | None:
    """None unless the names are an array's. In any other layer, `PDK1` and `TAZ` are other genes."""
    targets = list(map(_target, names))
    genes = [_GENES.get(target, target) for target in targets]
    renamed = sum(gene != target for gene, target in zip(genes, targets, strict=True))
    return genes if renamed > max(FEWEST_RENAMED, ARRAY_SHARE * len(names)) else None


def is_antibody(name: str, gene: str) -> bool:
    """Whether a feature got its gene here. That gene does not identify it, since it may be against one form."""
    return name != gene and _GENES.get(target := _target(name), target) == gene
