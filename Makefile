PYTHON ?= python3
BIN := .venv/bin
KERNEL_TESTS := tests/aggregation tests/compiled tests/encoding tests/estimators tests/learners

.PHONY: demo test lint bench

demo: .venv/has-package
	$(BIN)/lpc-stream demo

# The second run has Numba check every array index, in the tests that drive kernels directly.
test: .venv/has-dev
	$(BIN)/python -m pytest -q -n 2
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -q -n 2 -m "not installs" $(KERNEL_TESTS)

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
