# Each target makes the venv that it needs under .venvs/. `make test SALT=3006` picks another Salt,
# and ARGS goes to pytest or to the benchmarks: `make test ARGS='-k puppet'`.
SALT ?= 3008
VENV := .venvs/$(SALT)

.PHONY: demo test test-matrix bench lint docs venv clean

demo: $(VENV)/.with-salt
	@$(VENV)/bin/python -m lab.demo

test: venv
	@scripts/get-postgres
	$(VENV)/bin/python -m pytest -ra $(ARGS)

# `make test-matrix MATRIX='3006.9/3.10'` tries other pairs of a Salt release or series and a Python.
MATRIX ?= 3006.0/3.10 3006/3.11 3007.0/3.10 3007/3.10 3008.0/3.10 3008/3.14
test-matrix:
	scripts/test-matrix $(MATRIX) -- $(ARGS)

bench: venv
	@scripts/get-postgres
	$(VENV)/bin/python -m bench $(ARGS)

lint: $(VENV)/.with-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	PYTHONPATH=src $(VENV)/bin/lint-imports

docs: $(VENV)/.with-docs
	$(VENV)/bin/sphinx-build -q --fail-on-warning --keep-going docs build/docs

venv: $(VENV)/.with-test

clean:
	rm -rf .venvs build dist

$(VENV)/.with-salt: EXTRAS :=
$(VENV)/.with-test: EXTRAS := test
$(VENV)/.with-lint: EXTRAS := lint,postgres
$(VENV)/.with-docs: EXTRAS := docs
$(VENV)/.with-%: pyproject.toml scripts/make-venv
	scripts/make-venv $(SALT) $(EXTRAS)
	@touch $@
