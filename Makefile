# The front door: each target is a few commands, and CMake does the building. See docs/building.md.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_COUNT ?= 20000
FUZZ_SEED ?= 1

tools := $(CURDIR)/build/deps/bin

# Tells the Julia package and the scripts which build folder to use.
export OFFLOAD_BUILD_DIR := $(abspath $(BUILD))

.PHONY: all setup tpu cuda configure demo test test-core test-julia fuzz bench format lint clean distclean help
.NOTPARALLEL:

all: configure ## Get what is missing and build
	@"$(tools)/cmake" --build "$(BUILD)" --parallel $(JOBS)

setup:
	@scripts/setup

tpu: ## Install the TPU plugin, which also compiles for TPUs that are not there
	@scripts/setup tpu

cuda: ## Install the plugin for NVIDIA GPUs
	@scripts/setup cuda

configure: setup
	@"$(tools)/cmake" -S . -B "$(BUILD)" -G Ninja -DCMAKE_MAKE_PROGRAM="$(tools)/ninja" --log-level=WARNING $(CMAKE_FLAGS)

demo: all ## Compile VGG19, check it against native Julia and print both times
	scripts/julia --threads=auto examples/vgg19.jl

test: test-core test-julia ## Run all tests

test-core: all ## Run the C++ tests
	@"$(tools)/ctest" --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure --no-tests=error --progress

test-julia: all ## Run the Julia tests
	scripts/julia test/runtests.jl

fuzz: all ## Compare FUZZ_COUNT generated programs, and some gradients and sections, with Julia, from FUZZ_SEED on
	scripts/julia -O0 test/fuzz/main.jl $(FUZZ_COUNT) $(FUZZ_SEED)
	scripts/julia -O0 test/fuzz/main.jl --gradients $$(($(FUZZ_COUNT) / 10)) $(FUZZ_SEED)
	scripts/julia -O0 test/fuzz/main.jl --sections $$(($(FUZZ_COUNT) / 4)) $(FUZZ_SEED)

bench: all ## Time VGG19 beside native Julia and other frameworks
	benchmarks/run

format: ## Format the C++ sources in place
	@scripts/setup lint
	@scripts/lint --format

lint: configure ## Check the C++ sources with clang-format and clang-tidy
	@scripts/setup lint
	@JOBS=$(JOBS) scripts/lint

clean: ## Remove what was compiled, and keep what was fetched
	@[ ! -f "$(BUILD)/build.ninja" ] || "$(tools)/cmake" --build "$(BUILD)" --target clean
	rm -f "$(BUILD)/CMakeCache.txt"

distclean: clean ## Remove build/ altogether
	rm -rf build

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' Makefile
	@echo 'Variables: JULIA=/path/to/julia BUILD=$(BUILD) JOBS=$(JOBS) CXX=$(CXX) CMAKE_FLAGS=$(CMAKE_FLAGS)'
