# Needs only Python 3.11 to 3.14 and make. If uv is missing, it is installed under .tools/.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin

.PHONY: demo test lint install bench test-lake test-frameworks

demo: install
	$(BIN)/spanscore demo $(ARGS)

# The models are built once, not by each test process. Three of those keep two cores busy.
# The tests start hundreds of processes, and these variables shorten each start.
test: install
	$(BIN)/spanscore fetch-models
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 OPENBLAS_NUM_THREADS=1 PYDANTIC_DISABLE_PLUGINS=1 \
		$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

test-lake: install
	$(BIN)/python -m tests.scale $(ARGS)

test-frameworks: install
	$(BIN)/python -m tests.frameworks $(UV) $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# onnxruntime has no wheel for Python 3.15.
# Bytecode is compiled here, since starts are slow where PYTHONDONTWRITEBYTECODE is set.
install: $(filter .tools/%,$(UV))
	UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --frozen --all-extras --quiet --compile-bytecode \
		--python '>=3.11,<3.15'
	$(BIN)/python -m compileall -q src

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
