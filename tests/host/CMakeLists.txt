peerproof_add_plugin(unruly plugins/unruly.cpp)
set_target_properties(unruly PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/host-plugins)

peerproof_add_test(host LONG
  SOURCES commands_test.cpp interruption_test.cpp limits_test.cpp output_test.cpp profile_test.cpp
    unruly_test.cpp)
peerproof_add_test(outside
  SOURCES outside_causes_test.cpp pipes_test.cpp redact_test.cpp values_test.cpp)
peerproof_add_test(surroundings SOURCES surroundings_test.cpp)
peerproof_add_test(mounts SOURCES mounts_test.cpp)
peerproof_add_test(join SOURCES join_test.cpp)
peerproof_add_test(mpirun SOURCES mpirun_test.cpp)
peerproof_add_test(field SOURCES field_test.cpp LIBRARIES fmt::fmt)
peerproof_add_test(fleet SOURCES compare_test.cpp history_test.cpp learn_test.cpp)
peerproof_add_test(sites GPU LONG SOURCES diagnosis_test.cpp first_contact_test.cpp machines_test.cpp)
peerproof_add_test(runtime SOURCES case_tracker_test.cpp group_test.cpp messages_test.cpp
  LIBRARIES peerproof_core)
peerproof_add_test(core SOURCES journal_test.cpp suspects_test.cpp syntax_test.cpp
  LIBRARIES peerproof_core)

peerproof_add_plugin(sharing plugins/sharing.cpp)
set_target_properties(sharing PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/sharing-plugins)
peerproof_add_test(reuse SOURCES reuse_test.cpp)
add_dependencies(test-reuse sharing)
