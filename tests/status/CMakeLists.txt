peerproof_add_test(status LONG SOURCES command_test.cpp metrics_test.cpp)
peerproof_add_test(standing SOURCES made_up_runs.cpp rules_test.cpp sequences_test.cpp
  LIBRARIES peerproof_core)
