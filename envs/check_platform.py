"""Refuses, before anything is downloaded, a machine that the pinned libraries have no builds for."""

import platform
import sys
from pathlib import Path

PYTHON = (Path(__file__).resolve().parent.parent / ".python-version").read_text().strip()
OLDEST_GLIBC = [2, 28]
PROCESSORS = {"Linux": ["x86_64", "aarch64"], "Darwin": ["arm64"]}


def refusal(python, system, processor, glibc):
    if processor not in PROCESSORS.get(system, []):
        return f"omistrat needs Linux on x86-64 or ARM64, or a Mac with Apple silicon; this is {system} on {processor}."
    if system == "Linux" and [int(part) for part in glibc.split(".")[:2] if part] < OLDEST_GLIBC:
        return f"omistrat needs glibc 2.28 or later, as in Rocky 8; this has {glibc or 'none'}. Use a container."
    if python != PYTHON:
        return f"The pinned libraries need Python {PYTHON}, not {python}. Install it: make setup PYTHON=python{PYTHON}"
    return None


if __name__ == "__main__":
    version = ".".join(platform.python_version_tuple()[:2])
    sys.exit(refusal(version, platform.system(), platform.machine(), platform.libc_ver()[1]))
