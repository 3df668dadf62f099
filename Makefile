# Each target sets up its own environment in .venv. Only Python 3.11 or newer is needed.
PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
PARALLEL := -n 2 --dist loadgroup

.PHONY: demo test test-data lint kafka benchmarks

demo: .venv/product
	$(BIN)/tsmon demo

test: .venv/dev
	$(BIN)/pytest $(PARALLEL)

# Only the tests on public data. `make test` has them too, where the data is present.
test-data: .venv/dev
	$(BIN)/pytest $(PARALLEL) -m public_data

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

kafka: .venv/dev
	$(BIN)/python -m tests.servers.kafka

benchmarks: .venv/peers
	$(BIN)/python -m benchmarks $(DATA) $(TOPICS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tsmon needs Python 3.11 or newer")'
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/product

.venv/peers: benchmarks/peers.txt .venv/dev
	$(BIN)/pip install --quiet --requirement benchmarks/peers.txt
	touch $@
