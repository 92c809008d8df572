# Language levels, warnings and the layout of the build tree.

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()

set(peerproof_warnings -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers)
if(PEERPROOF_WERROR)
  list(APPEND peerproof_warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${peerproof_warnings};-Wpedantic>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports this inside std::string's own code (GCC bug 105651).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  # It reports these inside doctest's macros, and inside the templates of Boost and libstdc++.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-c2y-extensions>
    $<$<COMPILE_LANGUAGE:CXX>:-Wno-deprecated-declarations>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Left to itself, GCC spends a fifth of its time on collecting garbage. This is 1 GB.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:--param=ggc-min-heapsize=1000000>)
  # In a unity build, GCC takes every source file for a header.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

# The build tree has the shape of an installed one, so the program finds its files in one way.
set(PEERPROOF_PLUGIN_DIR lib/peerproof/plugins)
set(PEERPROOF_DATA_DIR share/peerproof)

configure_file(${CMAKE_CURRENT_LIST_DIR}/version.h.in generated/peerproof/version.h)
include_directories(${PROJECT_BINARY_DIR}/generated)
