find_package(PkgConfig REQUIRED)
pkg_check_modules(UCX QUIET ucx>=1.13)
if(NOT UCX_FOUND)
  message(STATUS "No UCX 1.13 or newer (libucx-dev): what needs it will be skipped")
  return()
endif()

# It lies beside the plugin folder, where the host does not take it for a plugin.
get_filename_component(module_dir ${PEERPROOF_PLUGIN_DIR} DIRECTORY)
add_library(pair-transfer-ucx MODULE session.cpp)
# Only UCX's headers: whichever UCX the plugin has opened supplies the symbols.
target_include_directories(pair-transfer-ucx SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(pair-transfer-ucx PRIVATE peerproof::sdk Threads::Threads)
add_dependencies(peerproof_sdk_ucx pair-transfer-ucx)
target_compile_features(pair-transfer-ucx PRIVATE cxx_std_20)
target_link_options(pair-transfer-ucx PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(pair-transfer-ucx PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_dir})
install(TARGETS pair-transfer-ucx DESTINATION ${module_dir} COMPONENT ucx)
