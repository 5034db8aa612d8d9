add_library(offload_ir STATIC
  builder.cpp closure.cpp counters.cpp function.cpp graph.cpp integer_facts.cpp ops.cpp parser.cpp place.cpp printer.cpp
  rewriter.cpp signs.cpp simplify.cpp type.cpp verifier.cpp)
target_link_libraries(offload_ir PUBLIC fmt::fmt)
