PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
export MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT := true

.PHONY: benchmark test quick pytest lint types imports speed quality install install-networks install-dev

# Options go to MLflow: make benchmark ARGS="-P datasets=skab -P trials=5"
benchmark: export MLFLOW_EXPERIMENT_NAME ?= sensorbench
benchmark: install
	$(BIN)/mlflow run . -e benchmark $(ARGS)

test: install-dev build/typing
	$(MAKE) --jobs 2 pytest lint imports types

# Lint, and the tests that need no server, browser, network or real data.
QUICK := tests/adapters/alarms tests/adapters/pipeline tests/adapters/test_golden.py \
  tests/datasets/own tests/harness/metrics tests/harness/evaluation tests/harness/test_train.py
quick: lint
	$(BIN)/pytest -q -n auto --dist loadfile $(QUICK) $(ARGS)

# The files run in the order of `testpaths`, so that the slow ones do not come last.
pytest: install-dev
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder $(ARGS)

speed: install-networks .venv-peers/installed .venv-merlion/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

quality: install
	$(BIN)/python -m benchmarks.quality $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: install-dev build/typing
	$(BIN)/mypy -p sensorbench -m launch

imports: install-dev build/typing
	PYTHONPATH=build/typing $(BIN)/lint-imports

install:
	$(PYTHON) launch.py --install

install-networks:
	$(PYTHON) launch.py --install networks

install-dev:
	$(PYTHON) launch.py --install dev

# mypy and import-linter cannot follow the package-dir mapping, so they read a tree of links.
build/typing:
	mkdir -p $@/sensorbench
	for package in adapters datasets harness; do ln -s ../../../$$package $@/sensorbench/; done

# The peers pin other versions than ours. TSB-AD's own requirements are not needed for its metric.
.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $<
	.venv-peers/bin/python -m pip install --quiet --no-deps TSB-AD==1.5
	touch $@

# Merlion needs numpy 1, and Java on the PATH. It borrows our torch.
.venv-merlion/installed:
	$(PYTHON) -m venv .venv-merlion
	.venv-merlion/bin/python -m pip install --quiet salesforce-merlion==2.0.4 pandas==2.1.4 psutil "setuptools<80"
	echo $(CURDIR)/.venv/lib/*/site-packages > $$(echo .venv-merlion/lib/*/site-packages)/torch.pth
	touch $@
