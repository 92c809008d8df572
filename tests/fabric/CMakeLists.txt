peerproof_add_library(peerproof_test_cluster_model SOURCES cluster_model.cpp
  LIBRARIES peerproof_core peerproof_fabric peerproof_fault_syntax)

peerproof_add_test(fabric GPU LONG SOURCES campaign_test.cpp joined_test.cpp leaves_test.cpp logic_test.cpp
    ports_test.cpp trial.cpp
  LIBRARIES peerproof_test_cluster_model peerproof::ucx)
add_dependencies(test-fabric plugin-fabric)
