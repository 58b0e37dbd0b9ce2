PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist loadgroup

# The extras are large, so only the modules in use get bytecode, as they are imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint docs bench

demo: .venv/has-package
	$(BIN)/lpc-stream demo

# Numba checks every array index, and optimises less, as compiling takes most of the time.
test: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 NUMBA_LOOP_VECTORIZE=0 $(PYTEST) -m "not slow"

# The slow tests too, on the kernels as they ship.
test-all: .venv/has-dev
	$(PYTEST)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The API reference, in build/api/index.html. It starts afresh, so that no removed name stays.
docs: .venv/has-docs
	rm -rf build/api docs/api/generated
	$(BIN)/python -m sphinx --quiet --fail-on-warning docs/api build/api

# SECTIONS limits the run to some tables. LPC_STREAM_DATA names the folder of data sets.
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(SECTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@
