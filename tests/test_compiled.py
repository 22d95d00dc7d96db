"""What `runtime/compiled.py` needs of Numba beyond `njit`."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError

from omistrat.runtime.compiled import bare_kernel


def test_jobs_that_start_together_compile_a_kernel_once_into_our_cache(tmp_path):
    code = "import numpy as np; from omistrat.survival.tree_bins import bin_edges as f; "
    code += "f(np.ones((1, 2), 'f4')); print(len(f.stats.cache_misses))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    jobs = [subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE) for _ in range(3)]
    assert sorted(int(job.communicate()[0]) for job in jobs) == [0, 0, 1]
    assert list(tmp_path.glob("omistrat/kernels-*/*/*.nbi"))


def test_a_bare_kernel_runs_without_reference_counts():
    @bare_kernel
    def second(values):
        return values[1:][0]

    @bare_kernel
    def allocates(size):
        return np.zeros(size)[0]

    assert second(np.arange(3.0)) == 1
    with pytest.raises(NumbaError, match="zeros"):  # which an ordinary kernel may call
        allocates(3)


def test_numba_can_be_set_up_ahead_of_its_first_kernel():
    code = (
        "import sys; from omistrat.runtime.compiled import prepare_numba; loaded = set(sys.modules); prepare_numba(); "
        "print('numba.cpython.charseq' in sys.modules.keys() - loaded)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"
