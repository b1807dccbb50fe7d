# `make run` starts the demo, and `make test` runs every check. Each sets up .venv first.
# PYTHON picks the interpreter, and ARGS goes to `evalsite up` or to pytest.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check --no-compile

.PHONY: run test lint

# The demo's judges are run by `python3`, which PATH makes this environment's.
run: .venv/run.stamp
	@mkdir -p workspace
	@cd workspace && PATH="$(BIN):$$PATH" exec evalsite up --demo $(ARGS)

test: lint
	.venv/bin/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/test.stamp
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/made.stamp:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evalsite needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/run.stamp: .venv/made.stamp requirements.txt pyproject.toml
	$(INSTALL) -r requirements.txt -e .
	@touch $@

.venv/test.stamp: .venv/made.stamp requirements.txt pyproject.toml
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/run.stamp
