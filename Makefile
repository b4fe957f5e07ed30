# ONNX Runtime and CatBoost, which two extras and the tests need, have no build for a later Python.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(if $(shell command -v python$(PYTHON_VERSION)),python$(PYTHON_VERSION),python3)
VENV := .venv
BIN := $(VENV)/bin
SOURCE := foldwise flows tasks mlalgos schemas
# Variables reach the commands through the environment, so that a space or a quote in a name stays text.
export DATA TARGET CONFIG CRON EVERY TABLES
ARGUMENTS = $(if $(CONFIG),"$$CONFIG",$(if $(DATA),"$$DATA")) $(if $(TARGET),--target "$$TARGET") $(ARGS)

.PHONY: help pipeline schedule ui test test-all lint bench pins clean
help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

pipeline: $(VENV)/ready ## Run the example, or DATA=f.csv TARGET=col, or CONFIG=p.toml; ARGS adds flags
	@$(BIN)/foldwise run $(ARGUMENTS)

schedule: $(VENV)/ready ## Serve CONFIG=p.toml by CRON='0 3 * * *' or EVERY=seconds
	@$(BIN)/foldwise schedule "$${CONFIG:-pipeline.toml}" $(if $(CRON),--cron "$$CRON") $(if $(EVERY),--every "$$EVERY") $(ARGS)

ui: $(VENV)/ready ## Open the UIs of MLflow and Prefect
	@$(BIN)/foldwise ui $(ARGS)

# In the order of the folders, so that the long flow tests start first and no core idles at the end.
test: $(VENV)/ready-dev ## Run the tests
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "not slow" $(ARGS)

test-all: $(VENV)/ready-dev ## Also the slow ones: faults, schedules, clusters, servers and installs
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/ready-dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/ready-dev ## Run the benchmarks; TABLES=folder adds those beside the peers
	$(BIN)/python benchmarks/run_all.py $(if $(TABLES),"$$TABLES")

pins: $(BIN)/uv ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version $(PYTHON_VERSION) --upgrade --no-header --no-annotate -o constraints.txt

clean: ## Remove the environment and the caches; mlruns/ is never touched
	rm -rf $(VENV) dist .pytest_cache .mypy_cache .ruff_cache .import_linter_cache .hypothesis
	find $(SOURCE) tests benchmarks -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Foldwise needs Python 3.14 or later: set PYTHON=...")'
	@echo "Setting up $(VENV), once."
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install -q --disable-pip-version-check uv==0.14.1

INSTALL = $(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -c constraints.txt

$(VENV)/ready: pyproject.toml constraints.txt | $(BIN)/uv
	@$(INSTALL) -e .
	@$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@

$(VENV)/ready-dev: $(VENV)/ready
	@$(INSTALL) -e ".[dev]"
	@touch $@
