PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist loadgroup
KERNEL_TESTS := $(addprefix tests/,aggregation compiled encoding engine estimators learners persistence)

.PHONY: demo test lint bench

demo: .venv/has-package
	$(BIN)/lpc-stream demo

# The tests that drive the kernels have Numba check every array index. Compiling takes most of the
# time, so the others, which use the product as it ships, do not run twice.
test: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(PYTEST) $(KERNEL_TESTS)
	$(PYTEST) $(addprefix --ignore ,$(KERNEL_TESTS)) tests src

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# SECTIONS limits the run to some tables. LPC_STREAM_DATA names the folder of data sets.
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(SECTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
