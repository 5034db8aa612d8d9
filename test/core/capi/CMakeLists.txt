offload_add_test(capi_test SOURCES capi_test.cpp LIBRARIES offload_run offload_saved)
