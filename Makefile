# Needs only Python 3.11 or later and make. If uv is missing, it is installed under .tools/.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin

.PHONY: demo test lint install

demo: install
	$(BIN)/spanscore demo $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(filter .tools/%,$(UV))
	UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --frozen --quiet

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
