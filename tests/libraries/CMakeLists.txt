add_library(old-nccl MODULE old_nccl.c)
set_target_properties(old-nccl PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
peerproof_add_test(libraries SOURCES ucx_test.cpp)
add_dependencies(test-libraries product dying-ucx)
if(PEERPROOF_HAVE_CUDA)
  target_sources(test-libraries PRIVATE nccl_test.cpp)
  add_dependencies(test-libraries cuda-on-double old-nccl test-contract test-faults)
endif()
