PYTHON ?= python3
BIN := .venv/bin
# --system-certs trusts the system's certificates, as pip does.
UV := $(BIN)/uv --system-certs
INSTALL := $(UV) pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt --editable .
# Where Python may not write bytecode itself, every command would otherwise compile its imports again.
COMPILE := @$(BIN)/python -m compileall -q scenekb

.PHONY: demo install test quick lint lock

## Install scenekb into .venv, then map a generated home and query it.
demo: install
	$(BIN)/scenekb demo

install: .venv/installed
	$(COMPILE)

## Install everything, then run every check and test.
test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

## The checks, and the tests that need neither the databases nor the models.
quick: lint
	$(BIN)/pytest -m "not slow"

lint: .venv/installed-all
	$(COMPILE)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

## Pin the dependencies again, after a change to pyproject.toml.
lock: $(BIN)/uv
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra ray --group dev pyproject.toml --output-file constraints.txt

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL)
	touch $@

.venv/installed-all: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --requirements pyproject.toml --extra ray --group dev
	touch $@

# Debian's Python has no ensurepip without python3-venv; its own pip then fills the environment.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("scenekb needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || $(PYTHON) -m venv --without-pip .venv
	$(BIN)/python -m pip install --quiet uv==0.14.0 || $(PYTHON) -m pip --python $(BIN)/python install --quiet uv==0.14.0
