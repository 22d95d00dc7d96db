from pathlib import Path

from omistrat.data.download import download_data_set


def run(addresses: list[str], file: Path, destination: Path, partial: Path, record: Path) -> None:
    download_data_set(file, addresses, destination, partial, record)
