peerproof_copy_files(tests/engine-files engine_double.py)

peerproof_add_test(engine
  SOURCES bad_input_test.cpp cure_test.cpp profiles_test.cpp rule_test.cpp servers_test.cpp)

# On its own, so that CTest shows it as skipped where the engine or the model cannot be had.
peerproof_add_test(engine-real-model SOURCES real_model_test.cpp)
set_tests_properties(engine-real-model PROPERTIES LABELS long)
