# How every target is compiled, and where its output goes.

option(OFFLOAD_WERROR "Treat compiler warnings as errors" OFF)
option(OFFLOAD_UNITY "Compile the sources of each folder together" ON)
set(OFFLOAD_SANITIZE "" CACHE STRING "The sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()

# No NDEBUG: a broken invariant in a compiler would otherwise surface as a wrong result.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g")

# The static libraries all end up in one shared library, which shares its process with Julia's LLVM and with XLA.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include_directories("${PROJECT_SOURCE_DIR}")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${OFFLOAD_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports an overlapping copy in `"literal" + std::string(...)` where there is none.
  add_compile_options(-Wno-restrict)
endif()

if(OFFLOAD_SANITIZE)
  # Unoptimised code keeps every access for the sanitizers to see, and compiles sooner.
  add_compile_options(-fsanitize=${OFFLOAD_SANITIZE} -fno-sanitize-recover=all -O0)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${OFFLOAD_SANITIZE})
endif()
