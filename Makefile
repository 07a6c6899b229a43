PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := setup.py $(shell find cython_ext -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')

.PHONY: demo test lint clean

demo: $(VENV)/.built
	$(BIN)/rbfedge demo

test: $(VENV)/.extra-test
	$(BIN)/pytest -n auto

# mypy cannot follow an editable install, so it reads the checkout through links.
lint: $(VENV)/.extra-test $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typed/rbfedge
	cd build/typed/rbfedge && ln -sf ../../../cython_ext ../../../runtime ../../../trainer \
		../../../firmware_export ../../../tools .
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml -p rbfedge

clean:
	rm -rf $(VENV) build dist demo-output *.egg-info cython_ext/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: pyproject.toml $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# Installs an extra's requirements without building the package again.
$(VENV)/.extra-%: $(VENV)/.built
	$(BIN)/python -c "import tomllib; \
		extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; \
		print(*extras['$*'], sep='\n')" > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
