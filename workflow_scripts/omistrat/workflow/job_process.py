"""A process that runs one step: its log, its errors in words, and what it used."""

import errno
import json
import logging
import sys
import threading
import time

from tqdm import tqdm

from omistrat.errors import ERROR_MARK, UserError
from omistrat.runtime.imports import import_quickly
from omistrat.runtime.usage import start_up_seconds, usage
from omistrat.workflow.job import Ticket, run_step


def run_job(step: str, settings: str, files: str, threads: str) -> int:
    """The exit status. `settings` and `files` are JSON."""
    logging.basicConfig(format="%(message)s")
    log, job = logging.getLogger("omistrat"), json.loads(files)
    log.setLevel(logging.INFO)
    tqdm.set_lock(threading.RLock())  # its own lock starts a process, which outlives the job and complains in its log
    import_quickly(f"omistrat.workflow.steps.{step}")
    start_up_seconds[:] = [time.process_time()]
    try:
        given = job["input"] | json.loads(settings)
        ticket = Ticket(**job["ticket"]) if "ticket" in job else None
        run_step(step, given, job["output"], job.get("shared_folders"), ticket, job["wildcards"], int(threads))
    except UserError as error:
        log.error("%s%s: %s\n", ERROR_MARK, job["wildcards"].get("cohort", step), error)
        return 1
    except MemoryError:
        log.error("%sthe step '%s' ran out of memory. Allow it more and run again.\n", ERROR_MARK, step)
        return 1
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        outputs = ", ".join(job["output"].values())
        log.error("%sno room to write %s. Free some space and run again.\n", ERROR_MARK, outputs)
        return 1
    finally:
        sys.stdout.flush()
    log.info("%s: %s", step, usage())
    return 0
