cmake_minimum_required(VERSION 3.20)
project(Trainer LANGUAGES C)

find_package(capstan REQUIRED CONFIG) # from the AAR, by way of Prefab

add_library(trainer SHARED trainer.c)
target_link_libraries(trainer PRIVATE capstan::capstan android)
target_link_options(trainer PRIVATE LINKER:-z,max-page-size=16384)
