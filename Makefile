PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
MINIMUM = $(VENV)/minimum
SIGNATURES = src/widemargin/signatures.txt
# The tests that lean most on other libraries. The last three need the dask and gpu extras.
MINIMUM_TESTS = \
	tests/cli/test_files.py \
	tests/cli/test_recipe.py \
	tests/io \
	tests/machine/test_compiled.py \
	tests/machine/test_files.py \
	tests/machine/test_threads.py \
	tests/plots \
	tests/studies/test_least_squares.py \
	tests/scaling/test_device_arguments.py \
	tests/scaling/test_cluster.py::test_a_searchlight_is_spread \
	tests/scaling/test_cluster.py::test_the_workers_have_scikit_learns_settings

.PHONY: demo test test-all test-minimum signatures lint bench many family cliffs reading scaling null intervals differences conformal power classes losses serving whole-brain stress

demo: $(VENV)/.core
	$(BIN)/widemargin demo

test: $(VENV)/.test
	$(BIN)/pytest --suite quick --numprocesses 2 --dist worksteal $(ARGS)

test-all: $(VENV)/.test-all
	$(BIN)/pytest $(ARGS)

# Old libraries call what their own dependencies have since deprecated. And two versions of Numba
# would clear each other's cache. Beside array-api-compat, scikit-learn 1.6 lets skops import only
# under SCIPY_ARRAY_API.
test-minimum: $(MINIMUM)/.installed
	SCIPY_ARRAY_API=1 NUMBA_CACHE_DIR=$(abspath $(MINIMUM))/cache $(MINIMUM)/bin/pytest -m "not slow" \
		-W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning \
		--numprocesses 2 --dist loadfile $(MINIMUM_TESTS) $(ARGS)

# Adds those that ordinary calls now use to the list of signatures that a wheel carries.
signatures: $(VENV)/.test
	$(BIN)/python tests/ordinary_calls.py > $(VENV)/signatures.txt
	LC_ALL=C sort -u -o $(SIGNATURES) $(SIGNATURES) $(VENV)/signatures.txt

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

differences: $(VENV)/.core
	$(BIN)/python -m benchmarks.differences $(ARGS)

conformal: $(VENV)/.core
	$(BIN)/python -m benchmarks.conformal $(ARGS)

power: $(VENV)/.core
	$(BIN)/python -m benchmarks.power $(ARGS)

family: $(VENV)/.core
	$(BIN)/python -m benchmarks.family $(ARGS)

cliffs: $(VENV)/.core
	$(BIN)/python -m benchmarks.cliffs $(ARGS)

classes: $(VENV)/.core
	$(BIN)/python -m benchmarks.classes $(ARGS)

losses: $(VENV)/.core
	$(BIN)/python -m benchmarks.losses $(ARGS)

serving: $(VENV)/.test
	$(BIN)/python -m benchmarks.serving $(ARGS)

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

$(MINIMUM)/.installed: pyproject.toml .ci/minimum_versions.py
	$(PYTHON) -m venv $(MINIMUM)
	$(MINIMUM)/bin/python .ci/minimum_versions.py > $(MINIMUM)/constraints.txt
	$(MINIMUM)/bin/pip install --quiet --no-compile --constraint $(MINIMUM)/constraints.txt \
		--editable '.[dask,gpu,onnx,test]' array-api-strict fastapi mlflow-skinny onnxruntime skops uvicorn
	touch $@
