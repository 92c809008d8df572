# The examples are also built here, for the linters and for the test on real GPUs.
set(examples ${PROJECT_SOURCE_DIR}/sdk/examples)
peerproof_add_plugin(example-c-probe ${examples}/c-probe/probe.c)
peerproof_add_plugin(example-tap ${examples}/tap-reporter/reporter.cpp)
target_link_libraries(example-tap PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(example-tap PRIVATE -O0)
set(plugins example-c-probe example-tap)
if(PEERPROOF_HAVE_CUDA)
  peerproof_add_plugin(example-cuda-probe
    ${examples}/cuda-probe/probe.cpp ${examples}/cuda-probe/kernel.cu)
  target_link_libraries(example-cuda-probe PRIVATE CUDA::cudart_static)
  list(APPEND plugins example-cuda-probe)
endif()
set_target_properties(${plugins} PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/example-plugins)

peerproof_add_library(peerproof_test_installation SOURCES installation.cpp
  LIBRARIES peerproof_test_main)
target_compile_options(peerproof_test_installation PRIVATE -O0)
add_dependencies(peerproof_test_installation product)

peerproof_add_test(sdk GPU SOURCES backend_guide_test.cpp sdk_test.cpp
  LIBRARIES peerproof_test_installation)
add_dependencies(test-sdk ${plugins})
peerproof_add_test(installed SOURCES installed_test.cpp LIBRARIES peerproof_test_installation)

peerproof_add_test(sdk-probes SOURCES probes_test.cpp LIBRARIES peerproof_test_installation)
# They compile the examples, and every probe.
set_tests_properties(sdk sdk-probes PROPERTIES LABELS long)
set_tests_properties(sdk-probes PROPERTIES TIMEOUT 1800 COST 1000)
target_compile_definitions(test-sdk-probes PRIVATE
  PEERPROOF_PROBES="${PROJECT_SOURCE_DIR}/plugins/probes")
