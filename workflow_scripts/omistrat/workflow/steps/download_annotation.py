import logging
from datetime import UTC, datetime
from pathlib import Path

from omistrat.biology.resources import READERS
from omistrat.data.download import download
from omistrat.data.tables import write_json
from omistrat.errors import UserError


def run(
    key: str, addresses: list[str], about: dict[str, str], file: Path, partial: Path, record: Path, failures: Path
) -> None:
    """A failure leaves an empty file, so that the run goes on, and a line in `failures`, so that the next retries."""
    try:
        provenance = download(addresses, file, partial, tries=2)
        READERS[key.partition(".")[0]](file)
        write_json(provenance | about, record)
    except UserError as error:
        logging.getLogger("omistrat").warning("%s", error)
        file.write_bytes(b"")
        record.unlink(missing_ok=True)
        with failures.open("a") as log:
            log.write(f"{datetime.now(UTC).isoformat()} {error}\n")
