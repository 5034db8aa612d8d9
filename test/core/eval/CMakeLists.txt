offload_add_test(eval_test SOURCES condition_test.cpp flow_test.cpp LIBRARIES offload_eval)
