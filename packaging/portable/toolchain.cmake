# Builds against glibc 2.28, with what set-up has installed.

cmake_path(SET environment NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../.deps/portable)
set(PEERPROOF_ENVIRONMENT ${environment})
set(tools ${environment}/bin/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER ${tools}-gcc)
set(CMAKE_CXX_COMPILER ${tools}-g++)
set(CMAKE_CUDA_HOST_COMPILER ${tools}-g++)

list(APPEND CMAKE_PREFIX_PATH ${environment})
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
set(ENV{PKG_CONFIG_LIBDIR} ${environment}/lib/pkgconfig)
set(CMAKE_BUILD_RPATH ${environment}/lib)

# An old system's C++ library lacks C++20, and a bundled one would be forced on NCCL. So each file
# has its own, hidden, and fmt is compiled in too.
set(CMAKE_CXX_FLAGS_INIT "-DFMT_HEADER_ONLY -ffunction-sections")
# GCC 12 reports these inside fmt's own code.
string(APPEND CMAKE_CXX_FLAGS_INIT " -Wno-array-bounds -Wno-stringop-overflow")
# Assertions would otherwise name the builder's folders.
cmake_path(SET source NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
string(APPEND CMAKE_CXX_FLAGS_INIT " -fmacro-prefix-map=${source}=")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
    "-static-libstdc++ -pthread -Wl,--exclude-libs,ALL,--gc-sections,--as-needed")
endforeach()
# The environment's iconv.h is libiconv's, which unlike glibc's needs no modules of the system.
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT ${environment}/lib/libiconv.so)
