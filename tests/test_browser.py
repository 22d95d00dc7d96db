"""The report as a reader uses it, in Chromium, checked against the result files."""

import base64
import gzip
import io
import re
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

from omistrat.data.tables import read_json, read_tsv
from omistrat.report.cohort import write_cohort_report
from omistrat.workflow.layout import name_in_report
from project import HOSTILE

pytestmark = [
    pytest.mark.workflow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH"),
]
UNFOLD = "document.querySelectorAll('details').forEach((part) => (part.open = true))"
SIGNATURES = '.table[data-name="subtypes/signatures.tsv"]'
LONG = '.table[data-name="subtypes/contributions.tsv"]'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, finished):
    """It fails the test on any error, and on any request beyond its own file."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
    )
    page.goto((finished.results / "report.html").as_uri())
    yield page
    page.close()
    assert faults == []


def column(box, heading):
    box.locator("th", has_text=heading).first.wait_for()  # a look-up answers in its own time
    place = [text.strip() for text in box.locator("th").all_text_contents()].index(heading)
    return box.locator(f"tbody td:nth-child({place + 1})")


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def everything_in(path):
    text = path.read_text()
    packed = re.findall(r'type="application/gzip" id="[^"]+">([^<]*)', text)
    drawn = re.findall(r"data:image/svg\+xml;base64,([^\"]*)", text)
    assert len(packed) > 30 and len(drawn) > 12
    return b"".join(
        [text.encode(), *map(base64.b64decode, drawn), *(gzip.decompress(base64.b64decode(one)) for one in packed)]
    ).decode()


def test_tables_search_and_sort_over_all_their_rows(page, finished):
    page.evaluate(UNFOLD)
    weights, box = finished.table("subtypes/contributions"), page.locator(LONG)
    as_written, last = box.locator("tbody td").all_text_contents(), weights.iloc[-1]
    box.scroll_into_view_if_needed()
    expect(box.locator(".dt-info")).to_have_text(f"Rows 1 to 12 of {len(weights)}")
    assert box.locator("tbody td").all_text_contents() == [re.sub(r"e-0(\d)$", r"e-\1", text) for text in as_written]
    box.get_by_role("searchbox").fill(last["feature"].swapcase())
    expect(column(box, "feature")).to_have_text(
        list(weights["feature"][weights["feature"].str.contains(last["feature"])][:12])
    )
    for across_cells in (f"{last['layer']}{last['feature']}", f"{last['layer']} {last['feature']}"):
        box.get_by_role("searchbox").fill(across_cells)
        expect(box.locator("tbody")).to_have_text("No cell holds that.")
    box.get_by_role("searchbox").fill("")
    box.locator("th", has_text="contribution").get_by_role("button").press("Enter")
    expect(column(box, "contribution")).to_have_text(
        [f"{value:.3g}" for value in weights["contribution"].nsmallest(12)]
    )


def test_any_gene_can_be_looked_up_and_hostile_names_stay_text(page, finished):
    search, answer = page.get_by_label("A gene, probe"), page.locator("#gene-found")
    search.fill(HOSTILE)
    in_panel = answer.locator("section", has=page.get_by_role("heading", name="In the panel", exact=True))
    marker = finished.table("panels/panel").set_index("feature").loc[HOSTILE]
    expect(column(in_panel, "feature")).to_have_text([HOSTILE])
    expect(column(in_panel, "hazard ratio")).to_have_text([f"{marker['hazard_ratio']:.3g}"])
    folder = finished.results / "data/layers/mirna"
    status = pd.read_parquet(folder / "filter.parquet")["status"].set_axis(
        pd.read_parquet(folder / "features.parquet").index
    )
    search.fill((dropped := status[status != "kept"]).index[0].upper())
    expect(column(answer.locator("section").first, "status")).to_have_text([dropped.iloc[0]])
    search.fill("hsa-mir")
    expect(answer).to_contain_text("Similar names: hsa-mir-1")


def test_everything_can_be_saved(page, finished):
    page.evaluate(UNFOLD)
    figure, table = page.locator("#c_index"), page.locator(SIGNATURES)
    drawing = saved(page, figure.get_by_text("SVG"))
    assert drawing.read_bytes() == (finished.results / "figures/c_index.svg").read_bytes()
    root = ElementTree.parse(drawing).getroot()
    assert float(root.get("width").removesuffix("pt")) <= 7.2 * 72 + 0.1 and "clinical+panel" in list(root.itertext())
    picture = imread(io.BytesIO(saved(page, figure.get_by_text("PNG")).read_bytes()))
    assert picture.shape[1] > 4000 and picture[..., :3].std() > 0.05
    assert (
        saved(page, figure.get_by_text("Data", exact=True)).read_text()
        == (finished.results / "figures/c_index.tsv").read_text()
    )
    assert (
        saved(page, table.get_by_text("TSV", exact=True)).read_text()
        == (finished.results / "subtypes/signatures.tsv").read_text()
    )
    formula = saved(page, page.get_by_text("Save the formula")).read_text()
    assert all(f"{value:+.8g} *" in formula for value in finished.table("panels/equation")["coefficient"])
    methods = saved(page, page.get_by_text("Save with its references")).read_text()
    assert not re.search(r"[a-z]\.[A-Z]", methods.split("References")[0])
    assert "Harrell et al. 1982" in methods and "doi:10.1001/jama" in methods


def test_it_opens_on_three_answers_and_a_portrait_of_each_subtype(page, finished):
    assert page.locator(".finding:visible").count() <= 6 and not page.locator("details[open]").count()
    for row in finished.table("subtypes/prognosis").itertuples():
        portrait, leading = page.locator(f"#subtype-{row.subtype}"), finished.table("subtypes/leading")
        expect(portrait).to_contain_text(f"{row.events} events in {row.patients} patients")
        expect(portrait).to_contain_text(f"rest {row.hazard_ratio:.2f}")
        for feature in leading.query("subtype == @row.subtype").groupby(["layer", "direction"])["feature"].first():
            expect(portrait).to_contain_text(feature)


def test_it_is_accessible_on_a_phone_and_whole_on_paper(page):
    page.set_viewport_size({"width": 360, "height": 20_000})
    page.evaluate(UNFOLD)
    expect(page.locator(LONG).locator(".dt-info")).to_be_visible()
    page.get_by_label("A gene, probe").fill("GENE1")
    expect(page.locator("#gene-found section").first).to_be_visible()
    violations = Axe().run(page).response["violations"]
    assert [(found["id"], found["nodes"][0]["html"][:200]) for found in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("[...document.images].every((image) => image.width >= 0.79 * image.getAttribute('width'))")
    page.reload()
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(SIGNATURES)).to_be_visible()
    assert (
        page.evaluate(
            "Math.max(...[...document.querySelectorAll('table, img')].map((own) => own.getBoundingClientRect().right))"
        )
        <= 700
    )


def test_the_index_is_accessible_and_names_quick_runs(page, finished):
    page.goto((finished.results.parent / "index.html").as_uri())
    expect(page.locator("main")).to_contain_text("small ran only at effort: quick")
    assert [found["id"] for found in Axe().run(page).response["violations"]] == []


def test_patients_are_named_only_on_request(page, finished, tmp_path):
    patients, results = finished.table("data/patients"), finished.results
    assert "TCGA-S" in patients["patient"][0] and "TCGA-S" not in everything_in(results / "report.html")
    names = [
        path.relative_to(results).with_suffix("")
        for path in results.glob("[bdps]*/*.tsv")
        if "bench" not in path.parent.name
    ]
    tables = {name_in_report(str(name)): finished.table(name) for name in names}
    tables["features"], provenance = (
        pd.read_parquet(results / "work/every_feature.parquet"),
        read_json(results / "provenance.json"),
    )
    provenance["config"]["report"]["patients"] = True
    write_cohort_report(
        "small",
        tables,
        read_json(results / "subtypes/summary.json"),
        provenance,
        tmp_path / "named.html",
        tmp_path / "figures",
    )
    page.goto((tmp_path / "named.html").as_uri())
    call = read_tsv(results / "subtypes/assignments.tsv").iloc[-1]
    page.get_by_label("A patient").fill(call["patient"])
    found = page.locator("#patient-found > *")
    expect(column(found.first, "subtype")).to_have_text([str(call["subtype"])])
    risks = tables["predictions"].query("patient == @call.patient")["risk"]
    expect(column(found.last, "risk")).to_have_text([f"{risk:.3g}" for risk in risks])
