PYTHON ?= python3
BIN := .venv/bin
CORPUS ?= fixtures

.PHONY: demo test lint benchmark

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/vcot-lift demo

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --cov

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	PYTHONPATH=tests $(BIN)/python benchmarks/commands.py "$(CORPUS)"
	$(BIN)/python benchmarks/corpus.py "$(CORPUS)"
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/parsing.py
	$(BIN)/python benchmarks/lift.py "$(CORPUS)" $(ARGS)
