find_package(Python3 COMPONENTS Interpreter REQUIRED)
add_test(NAME manual
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(manual PROPERTIES TIMEOUT 900 COST 100)
