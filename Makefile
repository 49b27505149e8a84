# Needs only make and Python 3.11 or later. Each target makes the virtual environment that it uses.
PYTHON ?= python3
DEV := .venv/bin
DEMO := .venv-demo/bin
# Or each process that a test starts would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-kinds test-kubernetes test-system test-others unit unit-scheduling unit-others lint servers browser demo demo-kubernetes clean

# The tests often wait for servers, so the parts run side by side. GOGC lets those written in Go trade memory for CPU.
test: lint servers browser
	GOGC=400 $(MAKE) --jobs 4 --keep-going test-kinds test-system test-others test-kubernetes

test-kinds:
	$(DEV)/pytest tests/adapters/kubernetes/kinds $(PYTEST_ARGS)

test-kubernetes:
	$(DEV)/pytest tests/adapters/kubernetes --ignore tests/adapters/kubernetes/kinds $(PYTEST_ARGS)

test-system:
	$(DEV)/pytest tests/system $(PYTEST_ARGS)

test-others:
	$(DEV)/pytest --ignore tests/adapters/kubernetes --ignore tests/system $(PYTEST_ARGS)

unit: .venv/installed
	$(MAKE) --jobs 2 --keep-going unit-scheduling unit-others

unit-scheduling:
	$(DEV)/pytest --unit tests/engine/scheduler tests/engine/answers $(PYTEST_ARGS)

unit-others:
	$(DEV)/pytest --unit --ignore tests/engine/scheduler --ignore tests/engine/answers $(PYTEST_ARGS)

lint: .venv/installed build/types
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	MYPYPATH=build/types $(DEV)/mypy -p tidegate
	$(DEV)/lint-imports

servers: .venv/installed
	$(DEV)/python -m tools.servers

browser: .venv/installed
	$(DEV)/python -m tools.browser

demo: .venv-demo/installed
	@$(DEMO)/python -m tools.demo

demo-kubernetes: servers
	@$(DEV)/python -m tools.demo_kubernetes

.PHONY: chaos
chaos: servers
	@$(DEV)/python -m tools.chaos $(CHAOS_ARGS)
	@$(DEV)/python -m tools.chaos.machines $(MACHINES_ARGS)
	@$(DEV)/python -m tools.chaos.tenants $(TENANTS_ARGS)

.PHONY: dev-monitoring
dev-monitoring: servers
	@$(DEV)/python -m tools.monitoring.dev_monitoring $(if $(PROMETHEUS_PORT),--port $(PROMETHEUS_PORT))

.PHONY: bench
bench: servers
	@$(DEV)/python -m benchmarks $(BENCH)

clean:
	rm -rf .venv .venv-demo .servers build dist

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(DEV)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

.venv-demo/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e .
	touch $@

# mypy cannot follow the editable install, so it is shown the packages through links.
build/types:
	mkdir -p $@/tidegate
	for package in engine adapters workers cli; do ln -s ../../../$$package $@/tidegate/$$package; done

# deploy/base and the Helm chart are generated, and a test fails when they are out of date.
.PHONY: deploy
deploy: .venv/installed
	$(DEV)/tidegate manifests --output-dir deploy/base
	$(DEV)/python -m tools.monitoring.monitoring_files
	$(DEV)/python -m tools.helm_chart.chart
