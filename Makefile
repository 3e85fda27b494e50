PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks tables

demo: .venv/installed
	$(BIN)/doserule run examples/neuenschwander.rule --data examples/neuenschwander-2008-data.csv

test: .venv/installed-test
	$(BIN)/python -m pytest -q

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-benchmarks
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

tables: .venv/installed
	$(BIN)/python -m doserule.language.parser_tables
