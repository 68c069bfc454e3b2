# `make lab` and `make test` install what they need: in .conda where micromamba, mamba or conda is
# present, and in .venv otherwise. `make test CONDA=` takes pip even so.
CONDA := $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool || true; done))
PYTHON ?= python3
TOO_OLD := wtools needs Python 3.11 or later; name one, as in: make lab PYTHON=python3.12

ENV := $(CURDIR)/$(if $(CONDA),.conda,.venv)
INSTALLED := $(if $(CONDA),.conda,.venv)/.installed
export PATH := $(ENV)/bin:$(PATH)
PY := "$(ENV)/bin/python"

.PHONY: lab test lint lessons student site bench install

# It opens a copy, because saving a paired notebook writes the reader's answers into its source.
# Containers run as root, which JupyterLab refuses by default. It keeps to loopback and its token.
lab: install
	$(PY) -m wtools lab wtools-course --no-open
	$(PY) -m jupyterlab wtools-course/00_tour.ipynb --ServerApp.root_dir=wtools-course --allow-root $(LAB_FLAGS)

# Two workers of one thread each use two cores best.
test: lint
	OMP_NUM_THREADS=1 $(PY) -m pytest -n 2 tests notebooks

lint: install
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

lessons: install
	$(PY) -m tools.lessons

student: install
	$(PY) -m tools.student

site: install
	rm -rf build/site
	$(PY) -m tools.site

bench: install
	$(PY) -m benchmarks

install: $(INSTALLED)

.conda/.installed: environment.yml pyproject.toml
	rm -rf .conda
	$(if $(findstring micromamba,$(CONDA)),"$(CONDA)" create --yes,"$(CONDA)" env create) \
		--prefix "$(ENV)" --file environment.yml
	$(PY) -m pip install --no-deps --editable .
	touch $@

# --clear, or what a failed attempt left would keep its Python.
.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("$(TOO_OLD)")'
	$(PYTHON) -m venv --clear .venv
	$(PY) -m pip install --editable ".[pretrained,dicom,dask,site,test]"
	touch $@
