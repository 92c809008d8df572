peerproof_copy_files(tests/decode-files *.json *.py *.sh)

peerproof_add_library(peerproof_decode_models SOURCES model_writer.cpp
  LIBRARIES peerproof_decode peerproof_test_support)
peerproof_add_library(peerproof_decode_runs SOURCES decode_runs.cpp
  LIBRARIES peerproof_decode_models peerproof_test_main)
target_compile_options(peerproof_decode_runs PRIVATE -O0)

add_executable(decode-write-model write_model_main.cpp)
target_link_libraries(decode-write-model PRIVATE peerproof_decode_models)
peerproof_add_plugin(flawed-decode bad_gpu_plugin.cpp)
target_link_libraries(flawed-decode PRIVATE peerproof_decode)
target_include_directories(flawed-decode PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(decode-write-model flawed-decode PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/decode-plugins)

peerproof_add_test(decode GPU
  SOURCES bad_input_test.cpp cuda_test.cpp gpu_flaws_test.cpp healthy_test.cpp link_faults_test.cpp
    parsers_test.cpp planning_test.cpp verdict_test.cpp
  LIBRARIES peerproof_decode_runs)
add_dependencies(test-decode flawed-decode)

# On its own, so that CTest shows it as skipped where the model cannot be fetched.
peerproof_add_test(decode-real-model GPU SOURCES real_model_test.cpp
  LIBRARIES peerproof_decode_runs)
set_tests_properties(decode-real-model PROPERTIES LABELS long)
