"""`python -m benchmarks.page REPORT` times a report in Chromium, as a reader uses it."""

import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import store

SECONDS = {}


@contextmanager
def timed(action):
    started = time.perf_counter()
    yield
    SECONDS[action] = time.perf_counter() - started


def read(page, report):
    with timed(f"opening {report.stat().st_size / 1e6:.1f} MB"):
        page.goto(report.as_uri())
    page.wait_for_timeout(2000)  # a glance at the findings
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    genes = page.locator('.table[data-name="panels/panel.tsv"] tbody td:nth-child(2)').all_text_contents()
    for order, gene in zip(("first", "second"), genes, strict=False):
        with timed(f"{order} look-up"):
            page.get_by_label("A gene, probe").fill(gene)
            expect(page.locator("#gene-found")).to_contain_text(gene, timeout=30_000)
    for name in ("features", "subtypes/signatures.tsv"):
        box = page.locator(f'.table[data-name="{name}"]')
        for order, text in (("first", "no such thing"), ("second", "1")):
            with timed(f"{order} search of {name}"):
                box.get_by_role("searchbox").fill(text)
                box.get_by_text("No cell holds that.").wait_for(state="visible" if order == "first" else "detached")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with sync_playwright() as driver:
        read(driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), Path(sys.argv[1]).resolve())
    store("page", pd.Series(SECONDS, name="seconds"))
