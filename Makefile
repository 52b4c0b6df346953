PYTHON ?= python3
BIN = .venv/bin

.PHONY: run install test lint bench

run: install
	$(BIN)/python manage.py quickstart

install: .venv/installed

test: .venv/installed-dev
	scripts/install_test_programs.sh
	$(BIN)/pytest -n 2 --dist loadfile
	scripts/with_postgres.sh $(BIN)/pytest -n 2 -m database
	scripts/with_postgres.sh $(BIN)/pytest tests/deployment -m crashes_postgres

lint: export MISHEARD_HOME = $(CURDIR)/.venv/home
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

.venv/installed: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Misheard needs Python 3.15 or newer")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
