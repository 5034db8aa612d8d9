enable_testing()
find_package(GTest ${OFFLOAD_GTEST_VERSION} CONFIG REQUIRED)
include(GoogleTest)

add_custom_target(core_tests)

# offload_add_test(name SOURCES file... [LIBRARIES target...])
#
# A GoogleTest program, with GoogleMock's matchers, whose cases each become one CTest test. It can use the string macros
# OFFLOAD_SOURCE_DIR and OFFLOAD_CPU_PLUGIN, and runs in the folder of its sources.
function(offload_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  offload_compile_together(${name} ${name} ${arg_SOURCES})
  add_dependencies(core_tests ${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE
    OFFLOAD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    OFFLOAD_CPU_PLUGIN="${OFFLOAD_CPU_PLUGIN}")

  # GoogleTest's macros expand to a lot of code that runs once, so optimising it would only slow the build.
  target_compile_options(${name} PRIVATE -O0)

  # conda-forge's GoogleTest may need a newer libstdc++ than the compiler's. It finds one beside it when the test runs.
  target_link_options(${name} PRIVATE LINKER:--allow-shlib-undefined)

  gtest_discover_tests(${name}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300)
endfunction()
