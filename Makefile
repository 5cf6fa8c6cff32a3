PYTHON ?= python3
BIN = .venv/bin

.PHONY: report test lab lint bench

report: .venv/ready
	$(BIN)/rating-report $(ARGS)

test: .venv/ready
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

lab: .venv/ready
	$(BIN)/jupyter lab notebooks $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/ready .venv-peers/ready
	$(BIN)/python tests/benchmarks/run.py $(ARGS)

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv-peers/ready: tests/benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $<
	touch $@
