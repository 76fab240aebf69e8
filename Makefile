PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
WORKERS ?= $$(( $$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 1 ))

# Otherwise pytest would rewrite every test's assertions again on each run, in each of its processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo lint quick test conformance cluster-test install-test live bench constraints

# Where PYTHONDONTWRITEBYTECODE is set, every launch would otherwise compile the source again.
setup: $(READY)
	@$(BIN)/python -m compileall -q src

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("teashi needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade 'pip>=25.1'
	@echo 'Installing teashi and its development tools into .venv; this takes a few minutes, once.'
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,oci,otel]' --group dev
	touch $@

demo: setup
	@echo "The customers in examples/data/customers.csv are sample data."
	$(BIN)/teashi ask --model local --data examples/data/customers.csv \
		"Which gold-tier customers have a lifetime value of 100,000 yen or more?" </dev/null

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests that need no model, browser or cluster. Many wait on other processes, so a spare worker fills the gaps.
quick: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal -m "not model and not browser and not cluster and not install"

# The model and the browser each want every core, so their tests run one at a time.
test: quick
	$(BIN)/pytest -m "model or browser"

conformance: setup
	$(BIN)/python tests/conformance/run.py

# With CI set, a missing PostgreSQL or Temporal fails with its install command, and is not skipped.
cluster-test: setup
	command -v initdb >/dev/null || .ci/debian-packages postgresql
	CI=true $(BIN)/pytest -m cluster

install-test: setup
	$(BIN)/pytest -m install

# The providers' contract suite against the real services, for whichever keys are set.
live: setup
	$(BIN)/pytest tests/models/live/contract.py

bench: setup
	$(BIN)/python benchmarks/peers/run.py

# Pins every development version anew.
constraints: setup
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file constraints.txt
