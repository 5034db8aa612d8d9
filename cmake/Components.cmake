# offload_add_component(name [SHARED] [PUBLIC target...] [PRIVATE target...])
#
# A library of every source in the current folder and below it.
function(offload_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_SHARED)
    add_library(${name} SHARED ${sources})
  else()
    add_library(${name} STATIC ${sources})
  endif()
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
