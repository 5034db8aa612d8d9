cmake_minimum_required(VERSION 3.22)
project(Offload LANGUAGES CXX)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Testing.cmake)

# Each component may use only those before it.
set(components ir passes autodiff eval stablehlo formats runtime kernels backend saved julia cli)
list(TRANSFORM components PREPEND core/ OUTPUT_VARIABLE folders)
file(GLOB test_folders RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS test/core/*)

foreach(folder IN LISTS folders test_folders ITEMS benchmarks/kernels)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()

if(TARGET offload)
  # Hidden visibility does not cover the standard library's templates, which would otherwise be exported into Julia.
  set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
  target_link_options(offload PRIVATE "LINKER:--version-script=${exports}")
  set_property(TARGET offload APPEND PROPERTY LINK_DEPENDS "${exports}")
endif()
