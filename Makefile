# Every target sets up .venv/ first. TOOLCHAIN=system|conda|apt overrides the choice of GNU Radio.
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := CMakeLists.txt pyproject.toml \
	$(shell find cmake include lib python grc examples -name __pycache__ -prune -o -type f -print)

.PHONY: demo test lint sanitize grc bench setup clean

demo: setup
	$(BIN)/uavfso demo

test: $(VENV)/.tested-with
	$(BIN)/python -m pytest -q -n 2

lint: $(VENV)/.linted-with
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $$(find include lib python tests -name '*.cc' -o -name '*.h')

sanitize: $(VENV)/.toolchain
	scripts/within $(VENV) cmake -S . -B $(VENV)/sanitized -DUAVFSO_SANITIZE=ON \
		-DPython_EXECUTABLE=$(abspath $(BIN))/python
	scripts/within $(VENV) cmake --build $(VENV)/sanitized --target kernel_tests --parallel 2 -- --quiet
	$(VENV)/sanitized/tests/kernels/kernel_tests

grc: setup
	$(BIN)/uavfso grc $(FILE)

bench: $(VENV)/.benched-with
	$(BIN)/python bench/run.py

setup: $(VENV)/.installed

clean:
	rm -rf $(VENV)

$(VENV)/.toolchain:
	scripts/toolchain $(VENV) $(TOOLCHAIN)
	touch $@

PIP_INSTALL = scripts/within $(VENV) python -m pip install --quiet \
	--config-settings=build-dir=$(abspath $(VENV))/build

$(VENV)/.installed: $(VENV)/.toolchain $(SOURCES)
	$(PIP_INSTALL) .
	@echo "Compiling the models' layer, unless it is cached. They run without it, more slowly."
	-$(BIN)/python -c "from gnuradio.uavfso import load_modem as load; load('default', 'compiled')"
	touch $@

$(VENV)/.tested-with: EXTRA = test
$(VENV)/.linted-with: EXTRA = lint
$(VENV)/.benched-with: EXTRA = bench
$(VENV)/.%-with: pyproject.toml | setup
	$(PIP_INSTALL) '.[$(EXTRA)]'
	touch $@
