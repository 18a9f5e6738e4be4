# Needs only Python 3.15. uv goes into .tools, and the locked environment into .venv.
PYTHON ?= python3
OLD_PYTHON ?= python3.12
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: lab test lint binder bundle-python setup lock

lab: setup
	$(BIN)/iree-explorer lab $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

binder: setup
	$(BIN)/pytest tests/notebooks/check_binder.py $(ARGS)

# A bundle must run on Python 3.12 with only IREE's runtime. Without this, its test is skipped.
bundle-python: $(UV)
	$(UV) venv --quiet --clear --python $(OLD_PYTHON) .tools/bundle
	$(UV) pip install --quiet --python .tools/bundle $(shell grep -o 'iree-base-runtime==[0-9.]*' pyproject.toml)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(UV)
	$(UV) sync --quiet --locked --compile-bytecode --python $(PYTHON)
	$(BIN)/python -m compileall -q explorer widgets

lock: $(UV)
	$(UV) lock

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.9'
