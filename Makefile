# `make lab` and `make test` install what they need: in .conda where micromamba, mamba or conda is
# present, and in .venv otherwise. `make test CONDA=` takes pip even so.
CONDA := $(firstword $(shell for tool in micromamba mamba conda; do command -v $$tool || true; done))
PYTHON ?= python3
TOO_OLD := wtools needs Python 3.11 or later; name one, as in: make lab PYTHON=python3.12

ENV := $(CURDIR)/$(if $(CONDA),.conda,.venv)
INSTALLED := $(if $(CONDA),.conda,.venv)/.installed
export PATH := $(ENV)/bin:$(PATH)
PY := "$(ENV)/bin/python"
CREATE := "$(CONDA)" $(if $(findstring micromamba,$(CONDA)),create --yes,env create) --prefix "$(ENV)"

# The versions are those in locks/. `make lab LOCKED=` takes the newest that fit instead.
LOCKED := yes
NO_BUILD := wtools: if a locked version has no build for this system, try: make $(MAKECMDGOALS) LOCKED=
OR_ADVISE := $(if $(LOCKED),|| { echo "$(NO_BUILD)" >&2; false; })

.PHONY: lab test quick lint lessons student site bench gpu gpu-pack lock install

# It opens a copy, because saving a paired notebook writes the reader's answers into its source.
# Containers run as root, which JupyterLab refuses by default. It keeps to loopback and its token.
lab: install
	$(PY) -m wtools lab wtools-course --no-open
	$(PY) -m jupyterlab wtools-course/00_tour.ipynb --ServerApp.root_dir=wtools-course --allow-root $(LAB_FLAGS)

# Two workers of one thread each use two cores best.
test: lint
	OMP_NUM_THREADS=1 $(PY) -m pytest -n 2 tests notebooks

quick: install
	OMP_NUM_THREADS=1 $(PY) -m pytest -n 2 -m "not slow" tests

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

# `make gpu DEVICE=cpu` tries it small. `make gpu MINUTES=9` stops in time, and resumes.
DEVICE := cuda
gpu: install
	$(PY) -m tools.gpu --device $(DEVICE) $(if $(MINUTES),--minutes $(MINUTES))

gpu-pack: install
	$(PY) -m tools.gpu.pack

lock:
	@command -v micromamba >/dev/null || { echo "make lock needs micromamba" >&2; false; }
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/python -m pip install --quiet uv
	build/lock/bin/python -m tools.lock

install: $(INSTALLED)

.conda/.installed: locks/conda.yml environment.yml pyproject.toml
	rm -rf .conda
	$(CREATE) --file $(if $(LOCKED),locks/conda.yml,environment.yml) $(OR_ADVISE)
	$(PY) -m pip install --no-deps --no-build-isolation --editable .
	touch $@

# --clear, or what a failed attempt left would keep its Python.
.venv/.installed: locks/pip.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("$(TOO_OLD)")'
	$(PYTHON) -m venv --clear .venv
	$(PY) -m pip install --editable ".[pretrained,dicom,dask,site,test]" \
		$(if $(LOCKED),--constraint locks/pip.txt) $(OR_ADVISE)
	touch $@
