# Sets PEERPROOF_HAVE_CUDA, and where it is true the target peerproof_cuda_headers.

set(PEERPROOF_GPUS "75|[0-9]+0" CACHE STRING
  "Which of the toolkit's architectures a new build tree compiles for, as a regular expression")

set(PEERPROOF_HAVE_CUDA OFF)
set(missing "a CUDA toolkit (nvcc)")
if(NOT PEERPROOF_CUDA)
  return()
endif()

# The toolkit's installer leaves nvcc off the PATH.
set(ENV{PATH} $ENV{PATH}:/usr/local/cuda/bin)
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  # A driver cannot compile the PTX of a toolkit newer than itself, so each family of GPUs gets
  # machine code, which also serves its later members. PTX is for the families still to come.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(FILTER known INCLUDE REGEX "^(${PEERPROOF_GPUS})$")
  list(SORT known COMPARE NATURAL)
  list(JOIN known "-real;" known)
  set(CMAKE_CUDA_ARCHITECTURES "${known}" CACHE STRING "GPU architectures")
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  set(hints ${CUDAToolkit_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/.deps/include)
  # The suffixes are those of NVIDIA's wheels, which pip installs for a build.
  find_path(PEERPROOF_NVML_INCLUDE nvml.h HINTS ${hints} PATH_SUFFIXES nvidia/cu13/include)
  find_path(PEERPROOF_NCCL_INCLUDE nccl.h HINTS ${hints} PATH_SUFFIXES nvidia/nccl/include)
  if(PEERPROOF_NVML_INCLUDE AND PEERPROOF_NCCL_INCLUDE)
    set(PEERPROOF_HAVE_CUDA ON)
  else()
    set(missing "nvml.h and nccl.h")
  endif()
endif()

if(NOT PEERPROOF_HAVE_CUDA)
  if(PEERPROOF_REQUIRE_CUDA)
    message(FATAL_ERROR "The CUDA backend needs ${missing}.")
  endif()
  message(NOTICE "Left out for want of ${missing}: the CUDA backend and all GPU kernels. "
    "This build checks simulated machines only.")
  return()
endif()

set(CMAKE_CUDA_STANDARD 20)
# CMake before 3.25.2 does not know nvcc's flag for it.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>")
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)
if(PEERPROOF_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()

add_library(peerproof_cuda_headers INTERFACE)
target_include_directories(peerproof_cuda_headers SYSTEM INTERFACE
  ${CUDAToolkit_INCLUDE_DIRS} ${PEERPROOF_NVML_INCLUDE} ${PEERPROOF_NCCL_INCLUDE})
