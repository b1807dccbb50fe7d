# `make run` starts the demo, and `make test` runs every check. Each sets up .venv first.
# PYTHON picks the interpreter, and ARGS goes to `evalsite up`, to pytest or to the benchmarks.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

# uv installs several times as fast as pip, but reads none of pip's settings. So it is given pip's index,
# and pip takes over where that is not enough.
define install
	index=$${PIP_INDEX_URL:-$$(.venv/bin/python -m pip config get global.index-url 2>/dev/null)}; \
	.venv/bin/uv pip install --quiet --compile-bytecode --python .venv $${index:+--default-index "$$index"} $(1) \
		|| .venv/bin/python -m pip install --quiet $(1)
	.venv/bin/python -m compileall -q evalsite gauges runs
endef

# Tests start hundreds of processes, which would each compile our source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench

# The demo's judges are run by `python3`, which PATH makes this environment's.
run: .venv/run.stamp
	@mkdir -p workspace
	@cd workspace && PATH="$(BIN):$$PATH" exec evalsite up --demo $(ARGS)

# Many tests wait for a server, so three keep two cores busy.
test: lint
	.venv/bin/pytest -n 3 --dist worksteal $(ARGS)

bench: .venv/test.stamp
	.venv/bin/python -m benchmarks $(ARGS)

# makemigrations opens a store, so it is given an empty one.
lint: .venv/test.stamp
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	EVALSITE_DATABASE_URL=sqlite:///.venv/lint.sqlite3 .venv/bin/python manage.py makemigrations --check --dry-run

.venv/made.stamp:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evalsite needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv .venv
	-.venv/bin/python -m pip install -qq uv
	@touch $@

.venv/run.stamp: .venv/made.stamp requirements.txt pyproject.toml
	@echo "Installing the requirements into .venv"
	@$(call install,-r requirements.txt -e .)
	@touch $@

.venv/test.stamp: .venv/made.stamp requirements.txt pyproject.toml
	@echo "Installing the requirements and the test tools into .venv"
	@$(call install,-e '.[dev]')
	@touch $@ .venv/run.stamp
