# Every target sets up the environment it needs in .venv. Only Python 3.11+ and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(abspath .tools):$(PATH)
export TEXTNOVELTY_DATA := $(abspath $(TEXTNOVELTY_DATA))
ifeq ($(TEXTNOVELTY_DATA),)
unexport TEXTNOVELTY_DATA
endif
FLOOR_TESTS ?= cli files mistakes novelty saved_format storage encoder downloads jobs

.PHONY: run test lint sync notebooks pytest lab export refresh docs wheel floors coverage

run: $(VENV)/.installed ## on the bundled sample: evaluate, then notice, review and learn; no download
	$(BIN)/textnovelty evaluate --model lexical --out out/sample
	$(BIN)/python tools/show_loop.py out/loop

test: lint sync notebooks pytest

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

sync: $(VENV)/.developing ## the modules are what the notebooks export, and the notebooks are clean
	$(BIN)/python tools/check_sync.py

notebooks: $(VENV)/.developing
	OMP_NUM_THREADS=1 TQDM_DISABLE=1 $(BIN)/nbdev_test --n_workers 2

pytest: $(VENV)/.developing
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lab: $(VENV)/.developing
	$(BIN)/jupyter lab --allow-root nbs

export: $(VENV)/.developing ## after editing a notebook
	$(BIN)/ruff format -q .
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

refresh: export ## run notebooks and store their outputs: make refresh NBS=nbs/3_losses
	$(BIN)/python tools/refresh.py $(NBS)

docs: $(VENV)/.developing ## the site in _docs, and README.md; needs Quarto and Chromium
	$(BIN)/python tools/build_site.py
	$(BIN)/python tools/check_site.py _docs
	$(BIN)/python tools/check_browser.py _docs

wheel: $(VENV)/.developing ## build the wheel, and use it outside the checkout
	$(BIN)/python tools/check_wheel.py

# Without PyTorch's CPU index, EXCEPT=torch avoids a CUDA build of several gigabytes.
floors: ## some quick tests on the oldest releases that settings.ini accepts
	$(PYTHON) -m venv --clear $(VENV)-floors
	$(VENV)-floors/bin/pip install -q $(if $(filter torch,$(EXCEPT)),-c constraints.txt) -e . \
		$$($(PYTHON) tools/floors.py $(EXCEPT)) $$(grep '^pytest==' requirements-dev.txt)
	$(VENV)-floors/bin/textnovelty --help >/dev/null
	OMP_NUM_THREADS=1 $(VENV)-floors/bin/pytest -q $(FLOOR_TESTS:%=tests/test_%.py)

coverage: $(VENV)/.developing
	OMP_NUM_THREADS=1 TQDM_DISABLE=1 $(BIN)/python tools/measure_coverage.py

$(VENV)/.installed: settings.ini setup.py constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.developing: $(VENV)/.installed requirements-dev.txt
	$(BIN)/pip install -q -c constraints.txt -r requirements-dev.txt -e '.[cluster]'
	touch $@
