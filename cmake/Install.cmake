# What `cmake --install` puts in a prefix. Nothing there names the prefix or the checkout, so it can be moved.
#
# The component `runtime` runs saved programs and needs no Julia. `julia` is the rest of the package's core.

# The runtime looks for plugins beside its own library, or in ../lib from the tool.
set_target_properties(offload offload_run PROPERTIES INSTALL_RPATH "$ORIGIN/offload")
set_target_properties(offload_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/offload")

install(TARGETS offload_run EXPORT Offload
  LIBRARY DESTINATION lib COMPONENT runtime
  PUBLIC_HEADER DESTINATION include COMPONENT runtime
  INCLUDES DESTINATION include)
install(TARGETS offload_cli RUNTIME DESTINATION bin COMPONENT runtime)
install(TARGETS offload LIBRARY DESTINATION lib COMPONENT julia)

# In a folder of our own, where they hide none of the system's.
foreach(library IN ITEMS fmt::fmt hwy::hwy hwy::hwy_contrib)
  get_target_property(kind ${library} TYPE)
  if(kind STREQUAL "SHARED_LIBRARY")
    install(IMPORTED_RUNTIME_ARTIFACTS ${library} LIBRARY DESTINATION lib/offload COMPONENT runtime)
  endif()
endforeach()

# LLVM and OpenBLAS find their own libraries beside them. Those of C and C++ have to be the ones that the process
# already has. SuiteSparse is left out, because its GPL would then cover the whole.
install(CODE "set(libraries \"${libllvm};${libopenblas}\")" COMPONENT runtime)
install(CODE [[
  foreach(library IN LISTS libraries)
    get_filename_component(folder "${library}" DIRECTORY)
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${library}" DIRECTORIES "${folder}" RESOLVED_DEPENDENCIES_VAR needed
      PRE_EXCLUDE_REGEXES "^(ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.])" CONFLICTING_DEPENDENCIES_PREFIX unused)
    file(INSTALL "${library}" ${needed} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/offload" FOLLOW_SYMLINK_CHAIN)
  endforeach()
]] COMPONENT runtime)

# The CPU's is the only plugin that is ever copied. libtpu's licence forbids it.
file(REAL_PATH "${OFFLOAD_CPU_PLUGIN}" plugin)
install(FILES "${plugin}" DESTINATION lib RENAME pjrt_cpu_plugin.so COMPONENT runtime)

# This comes after the libraries, because it looks up the package of each one that was installed.
install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/scripts/notices\" install
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)" COMPONENT runtime)

install(EXPORT Offload NAMESPACE Offload:: DESTINATION lib/cmake/Offload FILE OffloadConfig.cmake COMPONENT runtime)
