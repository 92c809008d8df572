find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_path(PEERPROOF_BOOST_INCLUDE boost/version.hpp REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
# Only its headers: `bundle` opens the library when it needs it.
pkg_check_modules(archive REQUIRED libarchive)

# Each folder may include those before it.
set(sources)
foreach(folder base
    analysis/catalog analysis/results analysis/status analysis/compare
    runtime/wire runtime/worker runtime/supervise runtime/plan runtime/join runtime/run
    cli/conformance cli/bundle cli/commands)
  file(GLOB in_folder CONFIGURE_DEPENDS ${folder}/*.cpp)
  string(REGEX MATCH "^[a-z]+" part ${folder})
  set_source_files_properties(${in_folder} PROPERTIES UNITY_GROUP ${part})
  list(APPEND sources ${in_folder})
endforeach()

peerproof_add_library(peerproof_core SOURCES ${sources}
  LIBRARIES nlohmann_json::nlohmann_json fmt::fmt PkgConfig::sodium Threads::Threads)
# One translation unit for each part, so that the large headers are read only a few times.
set_target_properties(peerproof_core PROPERTIES UNITY_BUILD_MODE GROUP)
if(NOT PEERPROOF_CORE_UNITY)
  set_target_properties(peerproof_core PROPERTIES UNITY_BUILD OFF)
  target_precompile_headers(peerproof_core PRIVATE
    <filesystem> <functional> <map> <set> <fmt/format.h> base/json.hpp)
endif()
target_link_libraries(peerproof_core PRIVATE
  spdlog::spdlog$<$<BOOL:${PEERPROOF_PORTABLE}>:_header_only> tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
target_include_directories(peerproof_core SYSTEM PRIVATE ${archive_INCLUDE_DIRS}
  ${PEERPROOF_BOOST_INCLUDE})
target_compile_definitions(peerproof_core PRIVATE BOOST_DLL_USE_STD_FS
  PEERPROOF_DEFAULT_BACKEND="${PEERPROOF_DEFAULT_BACKEND}"
  PEERPROOF_PLUGIN_DIR="${PEERPROOF_PLUGIN_DIR}" PEERPROOF_DATA_DIR="${PEERPROOF_DATA_DIR}")

add_executable(peerproof cli/main.cpp cli/command_line.cpp)
target_link_libraries(peerproof PRIVATE peerproof_core CLI11::CLI11)
set_target_properties(peerproof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS peerproof DESTINATION bin COMPONENT runtime)
