PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint check seaweedfs mutate screenshots benchmark

demo: .venv/.has-whyred
	$(BIN)/whyred demo

test: .venv/.has-test
	$(BIN)/pytest -q -n auto

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

# The server for tests/bucket, which skips without it.
seaweedfs: | $(BIN)/python
	$(BIN)/python tests/seaweed.py

mutate: .venv/.has-mutate
	$(BIN)/python scripts/mutate.py

screenshots: .venv/.has-dev
	$(BIN)/python scripts/screenshots.py

benchmark: .venv/.has-benchmark
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.bad_nights
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.logs

$(BIN)/python:
	$(PYTHON) -m venv .venv

# pip compiles an ordinary install, but not an editable one.
.venv/.has-whyred: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q store triage tui
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	$(BIN)/python -m compileall -q store triage tui
	touch $@
