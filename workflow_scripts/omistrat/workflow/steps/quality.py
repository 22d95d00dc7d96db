from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.quality import Quality
from omistrat.settings import LayerFilter
from omistrat.workflow.steps.loading import open_matrices


def run(
    matrices: dict[str, Path], clinical: Path, filters: dict[str, LayerFilter], min_layers: int, quality: Path
) -> None:
    Quality.of(open_matrices(matrices), filters, min_layers, Clinical.load(clinical)).save(quality)
