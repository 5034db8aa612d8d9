# The front door: each target is a few commands, and CMake does the building. See docs/internals/building.md.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_COUNT ?= 20000
FUZZ_SEED ?= 1
RULE_VARIANTS ?= 20

tools := $(CURDIR)/build/deps/bin

# Tells the Julia package and the scripts which build folder to use.
export OFFLOAD_BUILD_DIR := $(abspath $(BUILD))

.PHONY: all product setup images mpi tpu cuda configure dist demo test test-core test-julia sanitize fuzz rules derivatives \
        bench update-ir-tests format lint clean distclean help
.NOTPARALLEL:

all: configure ## Get what is missing and build
	@"$(tools)/cmake" --build "$(BUILD)" --parallel $(JOBS)

product: configure ## The same, without the tests
	@"$(tools)/cmake" --build "$(BUILD)" --parallel $(JOBS) --target product

setup:
	@scripts/setup

images: ## Install the libraries with which the examples read JPEG and PNG files
	@scripts/setup images

mpi: ## Install MPICH and its mpiexec, for several hosts
	@scripts/setup mpi

tpu: ## Install the TPU plugin, which also compiles for TPUs that are not there
	@scripts/setup tpu

cuda: ## Install the plugin for NVIDIA GPUs
	@scripts/setup cuda

configure: setup
	@"$(tools)/cmake" -S . -B "$(BUILD)" -G Ninja -DCMAKE_MAKE_PROGRAM="$(tools)/ninja" --log-level=WARNING $(CMAKE_FLAGS)

dist: product ## Make an archive that needs no compiler, in the build folder
	@scripts/dist

demo: product ## Compile VGG19, check it against native Julia and print both times
	scripts/julia --threads=auto examples/vgg19.jl

test: test-core test-julia ## Run all tests

test-core: all ## Run the C++ tests
	@"$(tools)/ctest" --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure --no-tests=error --progress

test-julia: all images mpi ## Run the Julia tests
	scripts/julia test/runtests.jl

sanitize: export LSAN_OPTIONS := suppressions=$(CURDIR)/test/core/leaks.supp
sanitize: export TSAN_OPTIONS := ignore_noninstrumented_modules=1
sanitize: setup ## Run the C++ tests under the address and undefined-behaviour sanitizers, and then the thread sanitizer
	@set -e; for kinds in address,undefined thread; do \
	  folder="$(BUILD)/sanitize-$${kinds%,*}"; \
	  $(MAKE) --no-print-directory configure BUILD="$$folder" CMAKE_FLAGS="$(CMAKE_FLAGS) -DOFFLOAD_SANITIZE=$$kinds"; \
	  "$(tools)/cmake" --build "$$folder" --parallel $(JOBS) --target core_tests; \
	  "$(tools)/ctest" --test-dir "$$folder" --parallel $(JOBS) --output-on-failure --no-tests=error --progress; \
	done

fuzz: all ## Compare FUZZ_COUNT generated programs, and some gradients, loop nests, sections and growth, with Julia, from FUZZ_SEED on
	scripts/julia -O0 test/fuzz/main.jl $(FUZZ_COUNT) $(FUZZ_SEED)
	scripts/julia -O0 test/fuzz/main.jl --gradients $$(($(FUZZ_COUNT) / 10)) $(FUZZ_SEED)
	scripts/julia -O0 test/fuzz/main.jl --loops $$(($(FUZZ_COUNT) / 10)) $(FUZZ_SEED)
	scripts/julia -O0 test/fuzz/main.jl --sections $$(($(FUZZ_COUNT) / 4)) $(FUZZ_SEED)
	scripts/julia -O0 test/fuzz/main.jl --growth $$(($(FUZZ_COUNT) / 2)) $(FUZZ_SEED)

rules: all ## Compare RULE_VARIANTS variants of each rule's cases with the methods that the rules replace
	scripts/julia -O0 test/rules/main.jl $(RULE_VARIANTS)

derivatives: all ## Compare every derivative rule with finite differences, at zero, identity, diagonal and tied points
	scripts/julia -O0 test/derivatives/main.jl $(FUZZ_SEED)

update-ir-tests: all ## Rewrite what the tests of passes expect, for you to review
	"$(BUILD)/bin/offload-opt" --update $$(find test/core/passes/ir -name '*.ir')

bench: all ## Time networks, loops and compilation beside native Julia and other frameworks
	benchmarks/run

format: ## Format the C++ sources in place
	@scripts/setup lint
	@scripts/lint --format

lint: setup ## Check the C++ sources with clang-format and clang-tidy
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
