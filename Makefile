# Each target sets up its own environment in .venv. Only Python 3.11 or newer is needed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install
DATA ?= ../shared/data
FUZZ_SECONDS ?= 600
# Three workers for two cores, as many tests wait for a server. Each has one thread, since
# OpenMP's threads spin while one of them waits for a core.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PARALLEL := -n 3 --dist loadgroup
# Compiles the detectors once, where each worker would otherwise do so at the same time.
FIRST_REPLAY := -m tsmon_cli replay tests/io/exports/historian.csv >/dev/null

.PHONY: demo test test-data test-lowest lint fuzz kafka benchmarks reference fit

demo: .venv/product
	$(BIN)/tsmon demo

test: .venv/kernels
	$(ONE_THREAD) $(BIN)/pytest $(PARALLEL)

# Only the tests on public data. `make test` has them too, where the data is present.
test-data: .venv/kernels
	$(ONE_THREAD) $(BIN)/pytest $(PARALLEL) -m public_data \
		$$(grep -rl --include='test_*.py' public_data tests | sort)

# Between them, these reach every dependency.
LOWEST_TESTS := tests/codecs tests/reports \
	$(addprefix tests/io/test_,exports.py files.py writer.py) \
	$(addprefix tests/offline/test_,command.py parallel.py) \
	$(addprefix tests/series/test_,commands.py representations.py) \
	$(addprefix tests/tables/test_,command.py distances.py prepare.py saving.py) \
	$(addprefix tests/streams/,notify/test_endpoint.py notify/test_receivers.py test_operations.py) \
	$(addprefix tests/streams/,api/test_guard.py sources/test_http.py sources/test_mqtt.py) \
	$(addprefix tests/streams/store/test_,points.py versions.py) \
	$(addprefix tests/dashboard/test_,guard.py kafka.py login.py)

# The lowest versions that pyproject.toml declares, with an environment and kernels of their own.
test-lowest: export NUMBA_CACHE_DIR := $(CURDIR)/.venv-lowest/kernels
test-lowest: .venv-lowest/ready
	.venv-lowest/bin/python $(FIRST_REPLAY)
	$(ONE_THREAD) .venv-lowest/bin/pytest $(PARALLEL) -m 'not public_data' $(LOWEST_TESTS)

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

# Each target of tests/fuzz for FUZZ_SECONDS. Inputs that fail are kept in .fuzz/TARGET/findings.
fuzz: .venv/fuzz
	$(BIN)/python -m tests.fuzz $(FUZZ_SECONDS) $(TARGETS)

kafka: .venv/dev
	$(BIN)/python -m tests.servers.kafka

# Also rewrites the tables of figures in docs.
benchmarks: .venv-peers/ready
	.venv-peers/bin/python -m benchmarks $(DATA) $(TOPICS) --write

# Rewrites docs/reference from the docstrings.
reference: .venv/dev
	$(BIN)/python docs/make_reference.py

# Refits the default detector into tsmon/detect/scoring/model.npz, and prints held-out figures.
fit: .venv/dev
	$(BIN)/pip install --quiet 'lightgbm~=4.7'
	$(BIN)/python -m training $(DATA) $(STEPS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tsmon needs Python 3.11 or newer")'
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/product

.venv/kernels: .venv/dev
	$(BIN)/python $(FIRST_REPLAY)
	touch $@

.venv-lowest/ready: pyproject.toml .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct \
		--editable '.[avro,dask,excel,login,mqtt,postgres]'
	$(BIN)/uv pip install --quiet --python .venv-lowest --constraint constraints.txt \
		hypothesis openpyxl playwright pytest pytest-timeout pytest-xdist
	touch $@

.venv/fuzz: .venv/dev
	$(BIN)/pip install --quiet 'atheris>=3'
	touch $@

# An environment of its own, as some peers need older libraries than the tests have.
.venv-peers/ready: benchmarks/peers.txt pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	.venv-peers/bin/pip install --quiet --requirement benchmarks/peers.txt
	touch $@
