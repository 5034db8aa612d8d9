cmake_minimum_required(VERSION 3.22)
project(Offload LANGUAGES CXX)

include(cmake/Compiler.cmake)
include(cmake/Components.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Testing.cmake)

# Each component may use only those before it.
set(components
  ir interpreter analysis transforms autodiff signature eval formats runtime hosts kernels jit
  targets/xla targets/cpu targets/gpu targets/tpu backend driver saved julia cli capi)
list(TRANSFORM components PREPEND core/ OUTPUT_VARIABLE folders)
file(GLOB test_folders RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS test/core/*)

foreach(folder IN LISTS folders test_folders ITEMS benchmarks/kernels)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()

# Hidden visibility does not cover the standard library's templates, which would otherwise be exported too.
set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
foreach(library IN ITEMS offload offload_run)
  target_link_options(${library} PRIVATE "LINKER:--version-script=${exports}")
  set_property(TARGET ${library} APPEND PROPERTY LINK_DEPENDS "${exports}")
endforeach()

# Everything but the tests and benchmarks.
add_custom_target(product DEPENDS offload offload_cli offload_run)

include(cmake/Install.cmake)
