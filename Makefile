PYTHON ?= python3
BIN = .venv/bin
AVX = -O3 -march=native -DUSEAVX -DUSEOMP -fopenmp

.PHONY: report test lab lint bench

report: .venv/ready
	$(BIN)/rating-report $(ARGS)

test: .venv/ready-to-test
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

lab: .venv/ready
	$(BIN)/jupyter lab --config helpers/report/lab.json notebooks $(ARGS)

lint: .venv/ready-to-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/ready-to-test .venv-peers/ready
	$(BIN)/python tests/benchmarks/run.py $(ARGS)

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c requirements.txt -e .
	touch $@

.venv/ready-to-test: .venv/ready
	$(BIN)/python -m pip install --quiet -c requirements.txt -e ".[test]"
	touch $@

.venv-peers/ready: tests/benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	CFLAGS="$(AVX)" CXXFLAGS="$(AVX)" LDFLAGS=-fopenmp .venv-peers/bin/python -m pip install --quiet --no-cache-dir -r $<
	touch $@
