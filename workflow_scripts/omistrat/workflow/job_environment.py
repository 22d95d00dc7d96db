"""The environment variables that every job runs under."""

# Otherwise glibc hands each freed array back to the kernel, and pays for its pages again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
# Steps spread fixed single-threaded blocks over their threads, so results do not depend on the core count.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")}
