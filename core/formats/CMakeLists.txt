add_library(offload_formats STATIC bytes.cpp file.cpp json.cpp npy.cpp safetensors.cpp tensor.cpp)
target_link_libraries(offload_formats PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
