"""The panel's equation, written out."""

import pandas as pd

from omistrat.panels.equation import COVARIATE, KNOTS

LEGEND = """clip(x, a, b) keeps x between a and b. [x = level] is 1 for that level and 0 for any other.
spline(x, a, b, c) = (x - a)+^3 - (x - b)+^3 (c - a) / (c - b) + (x - c)+^3 (b - a) / (c - b), where (z)+ = max(z, 0).
A missing value takes `if_missing` of equation.tsv. Values are on the scales that the report gives with the formula."""


def formula_text(equation: pd.DataFrame, baseline: pd.DataFrame) -> str:
    lines = []
    for model, terms in equation.groupby("model", sort=False):
        lines.append(f"{model}: risk =")
        lines += [
            f"  {term['coefficient']:+.8g} * ({_value(term)} - {term['centre']:.8g}) / {term['scale']:.8g}"
            for _, term in terms.iterrows()
        ]
        own = baseline[baseline["model"] == model]
        lines += [
            f"Chance of no event by day {row.horizon:g}: {row.baseline_survival:.8g} ^ exp(risk)"
            for row in own.dropna().itertuples()
        ]
        lines.append("Low risk up to {low_up_to:g}, middle risk up to {middle_up_to:g}.\n".format(**own.iloc[0]))
    return "\n".join([*lines, LEGEND, ""])


def _value(term: pd.Series) -> str:
    if term["layer"] != COVARIATE:
        return f"clip({term['layer']} {term['feature']}, {term['lower']:.8g}, {term['upper']:.8g})"
    if term[KNOTS].notna().all():
        return f"spline({term['feature']}, {', '.join(f'{knot:.8g}' for knot in term[KNOTS])})"
    return f"[{term['feature']} = {term['level']}]" if term["level"] else term["feature"]
