PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-all lint bench many family reading scaling null intervals power whole-brain stress

demo: $(VENV)/.core
	$(BIN)/widemargin demo

test: $(VENV)/.test
	$(BIN)/pytest --suite quick --numprocesses 2 --dist worksteal $(ARGS)

test-all: $(VENV)/.test-all
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.core
	$(BIN)/python -m benchmarks $(ARGS)

many: $(VENV)/.test-all
	$(BIN)/python -m benchmarks.many $(ARGS)

reading: $(VENV)/.core
	$(BIN)/python -m benchmarks.reading $(ARGS)

scaling: $(VENV)/.test-all
	$(BIN)/python -m benchmarks.scaling $(ARGS)

null: $(VENV)/.core
	$(BIN)/python -m benchmarks.null $(ARGS)

intervals: $(VENV)/.core
	$(BIN)/python -m benchmarks.intervals $(ARGS)

power: $(VENV)/.core
	$(BIN)/python -m benchmarks.power $(ARGS)

family: $(VENV)/.core
	$(BIN)/python -m benchmarks.family $(ARGS)

whole-brain: $(VENV)/.core
	$(BIN)/python -m benchmarks.whole_brain $(ARGS)

stress: $(VENV)/.test
	PYTHONPATH=tests $(BIN)/python -m stress $(ARGS)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.test-all $(VENV)/.lint: $(VENV)/.%: $(VENV)/.core
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
