from pathlib import Path
from tempfile import TemporaryDirectory

from omistrat.config.simulation import Simulation
from omistrat.data.simulate import SimulatedCohort


def run(settings: Simulation, files: dict[str, Path]) -> None:
    with TemporaryDirectory(dir=next(iter(files.values())).parent) as folder:
        SimulatedCohort(settings).write(Path(folder))
        for name, path in files.items():
            Path(folder, name).replace(path)
