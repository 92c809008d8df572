peerproof_add_test(ddp GPU LONG
  SOURCES cure_test.cpp gpu_test.cpp judge_test.cpp nodes_test.cpp probe_test.cpp proof_test.cpp
    search_test.cpp
  LIBRARIES peerproof_collective peerproof_ddp_logic)

if(PEERPROOF_HAVE_CUDA)
  target_sources(test-ddp PRIVATE nccl_setup_test.cpp)
  target_link_libraries(test-ddp PRIVATE peerproof_nccl_setup)
endif()
