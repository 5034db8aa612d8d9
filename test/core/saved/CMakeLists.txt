offload_add_test(saved_test SOURCES saved_test.cpp LIBRARIES offload_saved)
