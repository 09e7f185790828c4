PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
TOOLS := .venv/tools
LOWEST := .venv-lowest
# Tests often wait, for a browser or a kernel, so three workers keep two cores busy.
WORKERS ?= 3
# What needs more than the library, which is all that `make lowest` installs.
NOT_LIBRARY := src/statbook/publish tests/publish tests/browser tests/equivalents \
	tests/test_chapters.py tests/test_first_reading.py tests/test_problems.py

.PHONY: book lab slides runtime tools test lowest lint bench

book: $(READY)
	@$(BIN)/statbook build

lab: $(READY)
	@$(BIN)/statbook lab $(CHAPTER)

slides: $(READY)
	@$(BIN)/statbook slides $(CHAPTER)

# Python for the page, for the tests and for `statbook build --runtime .runtime`.
runtime: $(READY)
	@$(BIN)/python -m statbook.runner.runtime .runtime

# Without these, the tests in Firefox, of the joined scripts and of the Anki import are skipped.
tools: $(TOOLS)/.installed .venv/.anki

test: runtime
	$(BIN)/pytest --numprocesses=$(WORKERS) --no-loadscope-reorder

# The library's tests and every notebook, on the oldest libraries allowed. Those print some tables
# differently, so the notebooks' claims are checked and their saved outputs are not compared.
# They run without kernels, but for one chapter, which shows its explorers as widgets.
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest --numprocesses=2 --disable-warnings $(addprefix --ignore=,$(NOT_LIBRARY)) \
		-o addopts="--nbval-lax --nbval-current-env --doctest-modules --import-mode=importlib --dist=loadscope -ra" \
		-o python_files="test_*.py notebooks_in_process.py" \
		tests src book/2-inference/07-confidence-intervals.ipynb
	@$(LOWEST)/bin/python -c "$$REPORT_LOWEST"

lint: $(READY) $(TOOLS)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(TOOLS)/bin/biome lint --error-on-warnings

bench: book runtime
	$(BIN)/python -m benchmarks

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c "$$CHECK_PYTHON"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing the pinned packages into .venv. This takes a minute or two."
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.txt -e .
	@touch $@

$(TOOLS)/.installed: .ci/tools.py | $(READY)
	$(BIN)/python .ci/tools.py $(TOOLS)
	@touch $@

.venv/.anki: .ci/anki.txt | $(READY)
	$(BIN)/python -m pip install --quiet --no-deps -r .ci/anki.txt
	@touch $@

# The oldest libraries have wheels only up to Python 3.12, so use such a Python if there is one.
# Everything that .ci/lowest.txt does not pin keeps its usual pin, but for ipywidgets' own parts.
$(LOWEST)/.installed: .ci/lowest.txt requirements.txt pyproject.toml
	@$(PYTHON) -c "$$CHECK_PYTHON"
	@for python in $(PYTHON) python3.12 python3.11; do \
		$$python -c 'import sys, ensurepip; sys.exit(sys.version_info >= (3, 13))' 2>/dev/null && break; \
		python=$(PYTHON); \
	done; $$python -m venv --clear $(LOWEST)
	@sed -n 's/^\([a-z-]*==\).*/^\1/p' .ci/lowest.txt \
		| grep -v -f /dev/stdin -e ^widgetsnbextension -e ^jupyterlab-widgets requirements.txt > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --only-binary=:all: -c $(LOWEST)/pins.txt -r .ci/lowest.txt -e .
	@touch $@

define CHECK_PYTHON
import sys
this = "Python %d.%d" % sys.version_info[:2]
if sys.version_info < (3, 11):
    sys.exit(this + " is too old: 3.11 or later is needed. Try: make PYTHON=python3.12")
if sys.version_info >= (3, 15):
    sys.exit(
        "The versions pinned in requirements.txt have wheels for Python 3.11 to 3.14, and not all "
        "have them for " + this + ". Try: make PYTHON=python3.14"
    )
endef

define REPORT_LOWEST
import sys
from importlib.metadata import version
names = "numpy", "scipy", "pandas", "matplotlib", "ipywidgets"
print("Passed with", ", ".join(name + " " + version(name) for name in names))
if sys.version_info >= (3, 13):
    print("These are the oldest with wheels for this Python, and NOT the lower bounds themselves.")
    print("To test those, run: make -B lowest PYTHON=python3.12")
endef

export CHECK_PYTHON REPORT_LOWEST
