PYTHON ?= $(shell command -v python$(shell cat .python-version) || echo python3)
# Torch's usual build brings 4 GB of CUDA. A login node has no GPU of its own, but its cluster may.
TORCH ?= $(if $(shell command -v nvidia-smi || command -v sbatch || command -v qsub),usual,cpu)
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo test lint format bench reference

setup: $(INSTALLED)

# lifelines, an oracle of the tests, would hold pandas back at version 2.
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) envs/check_platform.py
	$(PYTHON) -m venv .venv
ifeq ($(TORCH),cpu)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt --torch-backend cpu torch \
		|| echo "Torch's small build is out of reach, so the usual one is installed."
endif
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps lifelines
	touch $@

demo: setup
	$(BIN)/omistrat run --configfile config/demo.yaml --rerun-incomplete --quiet rules host
	@echo "Open $(CURDIR)/results/demo/report.html"

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadscope $(TEST_OPTIONS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/snakefmt Snakefile rules

bench: setup
	benchmarks/install_peers.sh
	$(BIN)/python -m benchmarks $(ONLY)

reference: setup
	$(BIN)/python -m omistrat.commands.reference
