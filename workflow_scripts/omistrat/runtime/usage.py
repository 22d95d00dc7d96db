"""What a job has used, for its record and the last line of its log."""

import os
import resource

start_up_seconds: list[float] = []
"""CPU time spent on imports, and on compiling or loading kernels."""


def cpu_seconds() -> float:
    """Of this process, and of those that it has waited for."""
    return sum(os.times()[:4])


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def usage() -> str:
    start_up = sum(start_up_seconds)
    return f"{cpu_seconds():.2f} CPU seconds, {start_up:.2f} of them on start-up; peak memory {peak_megabytes():.0f} MB"
