PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test faults lint format bench screenshots

demo: $(BIN)/leverframe
	$(BIN)/leverframe demo

test: $(READY)
	$(BIN)/pytest -q -n auto

faults: $(READY)
	$(BIN)/pytest -q --long $(if $(SEED),--seed $(SEED)) tests/faults tests/kernel/core/test_breaker.py tests/kernel/core/test_reducers.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: $(READY)
	$(BIN)/python -m tests.benchmarks

screenshots: $(READY)
	$(BIN)/python -m tests.screenshots

$(BIN)/leverframe: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
