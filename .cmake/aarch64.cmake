# Cross-compiles with Debian's compiler, against what set_up_aarch64 has unpacked.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
cmake_path(SET CMAKE_SYSROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.deps/aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)

# The toolkit's compiler and headers serve both architectures. Only its runtime must be aarch64's.
set(CMAKE_CUDA_HOST_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CUDA_FLAGS_INIT
  "--target-directory x86_64-linux -Xcompiler=--sysroot=${CMAKE_SYSROOT} -L${CMAKE_SYSROOT}/cuda")
set(CUDA_cudart_static_LIBRARY ${CMAKE_SYSROOT}/cuda/libcudart_static.a CACHE FILEPATH "")
# CMake's own search for it would test it without these settings.
find_program(CMAKE_CUDA_COMPILER nvcc)
