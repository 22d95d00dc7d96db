import shlex
from pathlib import Path

from omistrat.commands.workflow import WORKFLOW
from omistrat.errors import UserError


def main(folder: Path, source: Path | None = None) -> None:
    config = folder / "config.yaml"
    if config.exists():
        raise UserError(f"{config} exists already, and was left as it is.")
    folder.mkdir(parents=True, exist_ok=True)
    if source is None:
        text, command = (WORKFLOW / "config" / "starter.yaml").read_text("utf-8"), "run"
    else:
        from omistrat.commands.drafting.from_files import config_from_files  # it imports pandas

        text, command = config_from_files(source, folder), "check"
        print(text)
    config.write_text(text, "utf-8")
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    print(f"Wrote {config}. Next:\n  {enter}omistrat {command}")
