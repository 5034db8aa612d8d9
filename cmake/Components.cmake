# offload_compile_together(target group source...)
#
# Makes the sources one translation unit, unless OFFLOAD_UNITY is off. Most of the time that a source takes goes to
# parsing and instantiating the same headers as its neighbours. The names in their unnamed namespaces must differ.
function(offload_compile_together target group)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OFFLOAD_UNITY} UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()

# offload_add_component(name [SHARED] [APART] [HOT] [PUBLIC target...] [PRIVATE target...])
#
# A library of every source in the current folder and below it. The sources of each folder are compiled together,
# unless APART is given. Batches of a fixed size would let a new file bring two unrelated ones into conflict.
# HOT marks the code in which a Julia function's compilation spends its time.
function(offload_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;APART;HOT" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_SHARED)
    add_library(${name} SHARED ${sources})
  else()
    add_library(${name} STATIC ${sources})
  endif()
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  if(arg_HOT AND OFFLOAD_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC stops inlining once a large unit has grown by 40%, a limit that single sources seldom reach.
    target_compile_options(${name} PRIVATE --param=inline-unit-growth=200)
  endif()

  if(NOT arg_APART)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/core")
      string(MAKE_C_IDENTIFIER "${folder}" group)
      offload_compile_together(${name} ${group} "${source}")
    endforeach()
  endif()
endfunction()
