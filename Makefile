# Needs only Python 3.15. uv goes into .tools, and the locked environment into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: lab test lint binder setup lock

lab: setup
	$(BIN)/iree-explorer lab $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

binder: setup
	$(BIN)/pytest tests/notebooks/check_binder.py $(ARGS)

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
