# The stand-ins for Android's own libraries, and for an app.
cmake_minimum_required(VERSION 3.20)
project(AndroidStandIns LANGUAGES CXX)

add_library(log SHARED log.cpp)
add_library(android SHARED assets.cpp)
add_executable(app app.cpp)
install(TARGETS log android app DESTINATION .)
