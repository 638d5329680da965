# Each target makes the venv that it needs under .venvs/. `make test SALT=3006` picks another Salt,
# and ARGS goes to pytest or to the benchmarks: `make test ARGS='-k puppet'`.
SALT ?= 3008
VENV := .venvs/$(SALT)

.PHONY: demo test bench lint venv clean

demo: $(VENV)/.with-salt
	@$(VENV)/bin/python -m lab.demo

test: venv
	@scripts/get-postgres
	$(VENV)/bin/python -m pytest -ra $(ARGS)

bench: venv
	@scripts/get-postgres
	$(VENV)/bin/python -m bench $(ARGS)

lint: $(VENV)/.with-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	PYTHONPATH=src $(VENV)/bin/lint-imports

venv: $(VENV)/.with-test

clean:
	rm -rf .venvs build dist

$(VENV)/.with-salt: EXTRAS :=
$(VENV)/.with-test: EXTRAS := test
$(VENV)/.with-lint: EXTRAS := lint,postgres
$(VENV)/.with-%: pyproject.toml scripts/make-venv
	scripts/make-venv $(SALT) $(EXTRAS)
	@touch $@
