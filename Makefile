PYTHON ?= python3
VENV := .venv
INSTALL = -m pip install -qq --disable-pip-version-check

# Hermes pins libraries that semgrep cannot share, so the real programs get their own environments.
export SKILLGATE_TEST_HERMES ?= $(CURDIR)/.venv-hermes
export SKILLGATE_TEST_MNEMOSYNE ?= $(CURDIR)/.venv-mnemosyne
export SKILLGATE_TEST_AGENTS ?= $(CURDIR)/.venv-agents

.PHONY: setup demo test lint format

setup: $(VENV)/.installed

demo: setup
	$(VENV)/bin/skillgate demo

test: $(VENV)/.installed-dev $(SKILLGATE_TEST_HERMES)/bin/hermes $(SKILLGATE_TEST_MNEMOSYNE)/bin/mnemosyne
	$(VENV)/bin/pytest --numprocesses auto $(PYTEST_FLAGS)

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

format: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check --fix-only .
	$(VENV)/bin/ruff format .

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python $(INSTALL) --constraint constraints.txt --editable .
	$(VENV)/bin/python -m compileall -q skillgate
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(VENV)/bin/python $(INSTALL) --constraint constraints.txt --editable '.[dev]'
	touch $@

$(SKILLGATE_TEST_HERMES)/bin/hermes:
	$(PYTHON) -m venv $(SKILLGATE_TEST_HERMES)
	$(SKILLGATE_TEST_HERMES)/bin/python $(INSTALL) hermes-agent==0.19.0

$(SKILLGATE_TEST_MNEMOSYNE)/bin/mnemosyne:
	$(PYTHON) -m venv $(SKILLGATE_TEST_MNEMOSYNE)
	$(SKILLGATE_TEST_MNEMOSYNE)/bin/python $(INSTALL) mnemosyne-memory==4.0.0b6 mnemosyne-hermes==0.7.6
