# Turns what scripts/setup fetched into targets. They are all imported, so their headers count as system headers and
# raise no warnings.

set(OFFLOAD_DEPS "${PROJECT_SOURCE_DIR}/build/deps")

foreach(needed IN ITEMS julia/bin/julia xla-cpu-pjrt/.complete jaxlib/.complete llvm/.complete)
  if(NOT EXISTS "${OFFLOAD_DEPS}/${needed}")
    message(FATAL_ERROR "${OFFLOAD_DEPS}/${needed} is missing. Run scripts/setup, or just make.")
  endif()
endforeach()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS versions.env)
file(STRINGS "${PROJECT_SOURCE_DIR}/versions.env" pins REGEX "^[A-Z0-9_]+=")
foreach(pin IN LISTS pins)
  string(REGEX MATCH "^([A-Z0-9_]+)=(.*)$" pin "${pin}")
  set(OFFLOAD_${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
endforeach()

list(PREPEND CMAKE_PREFIX_PATH "${OFFLOAD_DEPS}/libraries")
find_package(hwy ${OFFLOAD_HIGHWAY_VERSION} CONFIG REQUIRED)
find_package(fmt ${OFFLOAD_FMT_VERSION} CONFIG REQUIRED)
find_package(CLI11 ${OFFLOAD_CLI11_VERSION} CONFIG REQUIRED)
find_package(nlohmann_json ${OFFLOAD_JSON_VERSION} CONFIG REQUIRED)
find_package(Threads REQUIRED)

find_path(xxhash_headers xxhash.h NO_CACHE REQUIRED)
add_library(xxhash::headers INTERFACE IMPORTED)
target_include_directories(xxhash::headers INTERFACE "${xxhash_headers}")
target_compile_definitions(xxhash::headers INTERFACE XXH_INLINE_ALL)

# These two are loaded when a program first needs them, so that within Julia they are Julia's own.
find_path(suitesparse_headers cholmod.h PATH_SUFFIXES suitesparse NO_CACHE REQUIRED)
add_library(suitesparse::headers INTERFACE IMPORTED)
target_include_directories(suitesparse::headers INTERFACE "${suitesparse_headers}")
set(libopenblas "${OFFLOAD_DEPS}/libraries/lib/libopenblas64_.so.0")

# Only its C API is used, which is quick to compile and keeps its C++ types out of ours. It too is loaded when needed.
file(REAL_PATH "${OFFLOAD_DEPS}/llvm/lib/libLLVM.so" libllvm)
get_filename_component(libllvm_name "${libllvm}" NAME)
add_library(llvm::headers INTERFACE IMPORTED)
target_include_directories(llvm::headers INTERFACE "${OFFLOAD_DEPS}/llvm/include")
target_compile_definitions(llvm::headers INTERFACE OFFLOAD_LLVM_LIBRARY="${libllvm_name}")
list(APPEND CMAKE_BUILD_RPATH "${OFFLOAD_DEPS}/llvm/lib")

set(pjrt "${OFFLOAD_DEPS}/xla-cpu-pjrt/xla_plugins/xla_cpu_pjrt")

add_library(xla::pjrt_headers INTERFACE IMPORTED)
target_include_directories(xla::pjrt_headers INTERFACE "${pjrt}/include")

add_library(xla::ffi_headers INTERFACE IMPORTED)
target_include_directories(xla::ffi_headers INTERFACE "${OFFLOAD_DEPS}/jaxlib/jaxlib/include")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Both C APIs name each field of their function table after its own type, which GCC rejects in C++.
  target_compile_options(xla::pjrt_headers INTERFACE -fpermissive)
  target_compile_options(xla::ffi_headers INTERFACE -fpermissive)
endif()

set(OFFLOAD_CPU_PLUGIN "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pjrt_cpu_plugin.so")
file(MAKE_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
file(CREATE_LINK "${pjrt}/xla_cpu_pjrt.so" "${OFFLOAD_CPU_PLUGIN}" SYMBOLIC)

# With the link resolved, choosing another Julia changes the command lines and so rebuilds what includes julia.h.
file(REAL_PATH "${OFFLOAD_DEPS}/julia" julia)
find_library(libjulia julia HINTS "${julia}/lib" "${julia}/lib64" NO_CACHE REQUIRED)
add_library(julia::julia SHARED IMPORTED)
set_target_properties(julia::julia PROPERTIES IMPORTED_LOCATION "${libjulia}")
target_include_directories(julia::julia INTERFACE "${julia}/include/julia")
