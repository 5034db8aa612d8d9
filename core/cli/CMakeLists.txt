set(commands answer.cpp bench.cpp device_checks.cpp devices.cpp export.cpp given.cpp inspect.cpp replay.cpp run.cpp)
add_library(offload_commands STATIC ${commands})
offload_compile_together(offload_commands commands ${commands})
target_link_libraries(offload_commands PUBLIC offload_saved fmt::fmt)
add_executable(offload_cli main.cpp)
target_link_libraries(offload_cli PRIVATE offload_commands CLI11::CLI11)

# Its libraries are looked for in ../lib first, so that a copy of the two folders works on another machine.
set_target_properties(offload_cli PROPERTIES OUTPUT_NAME offload BUILD_RPATH "$ORIGIN/../lib;${CMAKE_BUILD_RPATH}")

# Its work is all in the libraries, and optimising the rest would only slow the build.
target_compile_options(offload_commands PRIVATE -O0)
target_compile_options(offload_cli PRIVATE -O0)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/Project.toml")
file(STRINGS "${PROJECT_SOURCE_DIR}/Project.toml" version REGEX "^version = ")
string(REPLACE "version = " "" version "${version}")
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS "OFFLOAD_VERSION=${version}")
