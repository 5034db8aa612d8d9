cmake_minimum_required(VERSION 3.22)
project(RunSaved LANGUAGES C)

find_package(Offload REQUIRED)

add_executable(run_saved run_saved.c)
target_link_libraries(run_saved PRIVATE Offload::run)
