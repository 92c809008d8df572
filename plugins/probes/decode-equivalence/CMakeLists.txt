# Outside peerproof's tree, this is a project of its own on the installed SDK.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET peerproof::sdk)
  project(decode-equivalence LANGUAGES C CXX)
  find_package(peerproof REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(PkgConfig REQUIRED)
  find_package(Threads REQUIRED)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "GPU architectures")
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    # CMake before 3.25.2 does not know nvcc's flag for C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    set(PEERPROOF_HAVE_CUDA ON)
  endif()
endif()

pkg_check_modules(decode_text REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)

file(GLOB sources CONFIGURE_DEPENDS model/*.cpp text/*.cpp engine/*.cpp check/*.cpp)
list(FILTER sources EXCLUDE REGEX "cpu_kernels")
peerproof_add_plugin_library(peerproof_decode SOURCES ${sources}
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::decode_text Threads::Threads)

# Too slow unoptimised, in a debugging build too. Vector instructions, but no fused ones: every CPU
# then rounds alike.
peerproof_add_plugin_library(peerproof_decode_cpu SOURCES engine/cpu_kernels.cpp
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(peerproof_decode_cpu PRIVATE -O2 -fopenmp-simd -ffp-contract=off)
target_link_libraries(peerproof_decode PRIVATE peerproof_decode_cpu)

if(PEERPROOF_HAVE_CUDA)
  target_sources(peerproof_decode PRIVATE engine/cuda_kernels.cu)
  target_compile_definitions(peerproof_decode PRIVATE PEERPROOF_DECODE_CUDA)
  target_link_libraries(peerproof_decode PRIVATE CUDA::cudart_static)
endif()

peerproof_add_probe(decode-equivalence SOURCES plugin.cpp LIBRARIES peerproof_decode)
