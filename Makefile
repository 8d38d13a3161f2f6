PYTHON ?= python3
BIN := .venv/bin
# Compiling every module takes most of an install, so Python caches only those that are imported.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock

.PHONY: demo test lock

demo: .venv/base-installed
	$(BIN)/nestner predict examples/abstract.txt

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Records the versions in .venv. PyTorch's build tag is dropped, so that any build satisfies it.
lock: .venv/dev-installed
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/dev-installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@
