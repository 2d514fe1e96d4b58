# The development environment is .venv/, and the ROS environments are in .env/. CONTRIBUTING.md describes the targets.

SHELL := bash
DEV_BIN := .venv/bin
IN_ENV := tools/in-env
ROS_TESTS := test/ros test/launch
# The tests run in parallel processes, so each library gets one thread.
PYTEST := OMP_NUM_THREADS=1 $(DEV_BIN)/pytest $(addprefix --ignore=,$(ROS_TESTS))
JOBS ?= auto
.PHONY: install demo test lint test-unit test-python test-ros test-kilted ros gpu environment dev-environment display clean
.NOTPARALLEL:

install:
	@tools/set-up base $(EXTRAS) >&2
	@echo "Installed. Activate it with: source .venv/bin/activate"

demo: environment
	@$(IN_ENV) --isolated tools/demo

test: lint test-python test-ros

lint: dev-environment
	$(DEV_BIN)/ruff check .
	$(DEV_BIN)/ruff format --check .
	$(DEV_BIN)/mypy
	$(DEV_BIN)/lint-imports

test-unit: dev-environment
	$(PYTEST) -n $(JOBS) -m "not gpu and not slow" $(ARGS)

test-python: dev-environment display
	$(PYTEST) -n $(JOBS) --dist worksteal -m "not gpu" $(ARGS)

test-ros: display
	@tools/set-up ros-test >&2
	$(IN_ENV) --isolated pytest -p xdist -n $(JOBS) --dist worksteal -m "not gpu" $(or $(ARGS),$(wildcard $(ROS_TESTS)))

test-kilted:
	ROS_DISTRO= ROS_WHEELS=kilted $(MAKE) test-ros

# The command goes through the environment as typed, so that make does not expand its dollar signs.
ros: export ROS_COMMAND := $(value CMD)
ros: environment
	@$(IN_ENV) bash -c "$${ROS_COMMAND:?give a command, as in: make ros CMD=\"siam-tracker bench\"}"
unexport CMD

gpu: dev-environment
	$(PYTEST) -m gpu
	$(DEV_BIN)/python $(wildcard benchmarks/*_eager.py)

environment:
	@tools/set-up ros >&2

dev-environment:
	@tools/set-up dev >&2

display:
	@tools/set-up display >&2

clean:
	rm -rf .env .venv
