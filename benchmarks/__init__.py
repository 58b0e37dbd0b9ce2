"""The measurements behind docs/benchmarks.md. Run them with `make bench`."""
