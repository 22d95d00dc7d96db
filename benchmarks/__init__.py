"""Side-by-side timings and accuracy measurements. See docs/benchmarks.md."""
