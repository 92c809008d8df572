cmake_minimum_required(VERSION 3.22)
project(peerproof VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Proves that data crossing between GPUs arrives intact")

option(PEERPROOF_WERROR "Treat compiler warnings as errors" OFF)
option(PEERPROOF_CUDA "Build the CUDA parts where there is a toolkit" ON)
option(PEERPROOF_REQUIRE_CUDA "Fail where the CUDA parts cannot be built" OFF)
option(PEERPROOF_TESTS "Build the tests and the benchmark" ON)
option(PEERPROOF_CORE_UNITY "In a unity build, build the host so too" ON)
option(PEERPROOF_PRECOMPILE "With Clang and no optimisation, compile the large headers once" OFF)
option(PEERPROOF_PORTABLE "Install the libraries too; see packaging/portable" OFF)
set(PEERPROOF_DEFAULT_BACKEND cuda CACHE STRING "The backend of a profile that names none")
set(PEERPROOF_LEAVE_OUT "" CACHE STRING "Names of plugin or test folders not to build")

include(.cmake/settings.cmake)
include(.cmake/cuda.cmake)
include(.cmake/targets.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(sdk)
peerproof_add_each(core configs plugins/common/* plugins/backends/* plugins/probes/*
  plugins/reporters packaging)

# The program and its plugins, without the tests.
peerproof_targets_under(${PROJECT_SOURCE_DIR} product_targets)
add_custom_target(product)
add_dependencies(product ${product_targets})

if(PEERPROOF_TESTS)
  enable_testing()
  find_package(doctest REQUIRED)
  add_custom_target(emulated-tests)
  peerproof_add_each(tests/*)
endif()

if(PEERPROOF_PRECOMPILE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  include(.cmake/precompiled.cmake)
  peerproof_precompile_headers()
endif()
