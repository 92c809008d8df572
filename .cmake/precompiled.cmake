# Halves the time of an unoptimised build with Clang. The large headers are parsed once, and their
# inline functions are compiled once, optimised, into a library that every target links.

function(peerproof_precompile_headers)
  set(header ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/precompiled.hpp)
  set(made ${PROJECT_BINARY_DIR}/precompiled)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS_RELEASE}")
  set(includes $<TARGET_PROPERTY:peerproof_precompiled,INCLUDE_DIRECTORIES>)
  add_custom_command(OUTPUT ${made}.pch ${made}.o DEPFILE ${made}.d VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fPIC -fvisibility=hidden -DFMT_SHARED
      "-I$<JOIN:${includes},;-I>" -fpch-instantiate-templates -fpch-codegen
      -Xclang -fno-pch-timestamp -MD -MF ${made}.d -x c++-header ${header} -o ${made}.pch
    COMMAND ${CMAKE_CXX_COMPILER} -O2 -fPIC -ffunction-sections -c ${made}.pch -o ${made}.o)
  add_library(peerproof_precompiled STATIC ${made}.o)
  set_target_properties(peerproof_precompiled PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(peerproof_precompiled PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

  peerproof_targets_under(${PROJECT_SOURCE_DIR} targets)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    get_target_property(options ${target} COMPILE_OPTIONS)
    # The header suits only the level of optimisation that it was compiled with.
    if(sources MATCHES "\\.cpp" AND NOT options MATCHES "-O2")
      target_compile_options(${target} PRIVATE
        "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-fPIC -include-pch ${made}.pch>")
      target_link_libraries(${target} PRIVATE peerproof_precompiled)
    endif()
    if(sources MATCHES "\\.cpp")
      target_link_options(${target} PRIVATE
        LINKER:--gc-sections,--as-needed,--exclude-libs,libpeerproof_precompiled.a)
    endif()
  endforeach()
endfunction()
