peerproof_add_test(topology GPU
  SOURCES errors_test.cpp faults_test.cpp gpu_test.cpp grace_test.cpp healthy_test.cpp inventory_test.cpp
    judgement_test.cpp links_test.cpp speed_test.cpp together_test.cpp
  LIBRARIES peerproof_topology)
add_dependencies(test-topology peerproof plugin-faults plugin-p2p plugin-sim plugin-topology
  reporters)

if(PEERPROOF_HAVE_CUDA)
  add_library(nvml-double MODULE live/nvml_double.cpp)
  target_link_libraries(nvml-double PRIVATE peerproof_cuda_headers fmt::fmt)
  set_target_properties(nvml-double PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvml-double)

  peerproof_add_test(topology-live LONG SOURCES live/live_test.cpp)
  add_dependencies(test-topology-live cuda-on-double nvml-double plugin-p2p test-contract
    test-faults test-topology)
endif()
