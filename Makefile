PYTHON ?= python3
BIN := .venv/bin

.PHONY: test corpus lint demo bench

test: .venv/.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m pytest -q -n auto --dist worksteal $(PYTEST_FLAGS)

corpus:
	PRC_TEST_WHOLE_CORPUS=1 $(MAKE) test PYTEST_FLAGS=tests/corpus

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/.installed
	$(BIN)/prc fix fixtures/demo --profile prc/hygiene
	@if command -v bwrap >/dev/null; then \
	  $(BIN)/prc fix fixtures/demo --scanner ruff --unsafe-fixes --exit-policy never || true; \
	else echo "With bubblewrap installed, the demo also proves ruff's fixes with the project's tests."; fi

bench: .venv/.installed
	$(BIN)/python -m benchmarks

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[test,lint,bench]"
	touch $@
