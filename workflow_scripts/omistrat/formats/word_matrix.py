"""A matrix of mutations in words, such as TRUE and FALSE, or WT and MUT."""

from omistrat.formats.numbers import NumberStyle, is_missing
from omistrat.formats.text import Layout
from omistrat.formats.text_matrix import TextMatrix

_WORDS = dict.fromkeys(["true", "yes", "mut", "mutant", "mutated", "positive"], 1.0)
_WORDS |= dict.fromkeys(["false", "no", "wt", "wild type", "wild-type", "wildtype", "negative"], 0.0)
_WORDS |= dict.fromkeys(["ns", "np", "unknown", "not profiled"], float("nan"))


def holds_call_words(layout: Layout) -> bool:
    cells = [cell.strip().lower() for row in layout.first_rows[:20] for cell in row[1:200] if not is_missing(cell)]
    return sum(cell in _WORDS for cell in cells) * 2 > len(cells)


class _CallStyle(NumberStyle):
    def parse(self, cell: str) -> float:
        word = cell.strip().lower()
        return _WORDS[word] if word in _WORDS else super().parse(cell)


class WordMatrix(TextMatrix):
    def __init__(self, layout: Layout, id_column: str | None) -> None:
        super().__init__(layout, id_column)
        self._style = _CallStyle()

    def _holds_text(self, position: int) -> bool:
        return super()._holds_text(position) and not any(
            c.strip().lower() in _WORDS for c in self._first_cells(position)
        )
