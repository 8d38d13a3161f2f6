PYTHON ?= python3
BIN := .venv/bin
# Compiling every module takes most of an install, so Python caches only those that are imported.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock
QUICK_TESTS := tests/config tests/evaluation tests/features tests/formats tests/text \
	tests/inference/test_tagger.py tests/inference/test_predict_command.py \
	tests/test_atomic.py tests/test_document.py tests/test_guard.py

.PHONY: demo test quick plain lowest lock

demo: .venv/base-installed
	$(BIN)/nestner predict examples/abstract.txt

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that need no training, browser or Ray. They take about a minute.
quick: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(QUICK_TESTS)

# Installs the wheel as a user would, with no lock, and compares its entities with those of .venv.
plain: .venv/dev-installed
	.ci/plain-install $(BIN)

# Runs the main job on the lowest versions that pyproject.toml allows. It takes about 7 GB.
lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --no-cache --python .venv-lowest \
		--resolution lowest-direct --editable ".[train,parquet,plot,ray,serve,spacy]"
	PATH="$(CURDIR)/.venv-lowest/bin:$$PATH" .ci/main-job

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
