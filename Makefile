PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
LOWEST := .venv-lowest

.PHONY: book lab slides runtime test lowest lint bench

book: $(READY)
	@$(BIN)/statbook build

lab: $(READY)
	@$(BIN)/statbook lab $(CHAPTER)

slides: $(READY)
	@$(BIN)/statbook slides $(CHAPTER)

# Python for the page, for the tests and for `statbook build --runtime .runtime`.
runtime: $(READY)
	@$(BIN)/python -m statbook.runner.runtime .runtime

test: runtime
	$(BIN)/pytest --numprocesses=2 --no-loadscope-reorder

# The library's tests and every notebook, on the oldest libraries allowed. Those print some tables
# differently, so the notebooks' claims are checked and their saved outputs are not compared.
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest --numprocesses=2 --disable-warnings \
		-o addopts="--nbval-lax --nbval-current-env --doctest-modules --import-mode=importlib --dist=loadscope -ra" \
		--ignore=src/statbook/publish --ignore=tests/publish --ignore=tests/browser --ignore=tests/test_chapters.py
	@$(LOWEST)/bin/python -c "$$REPORT_LOWEST"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: book runtime
	$(BIN)/python -m benchmarks

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c "$$CHECK_PYTHON"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing the pinned packages into .venv. This takes a minute or two."
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.txt -e .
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
