offload_add_test(ir_test SOURCES builder_test.cpp text_test.cpp LIBRARIES offload_ir)
