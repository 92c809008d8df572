peerproof_add_library(peerproof_campaign SOURCES campaign.cpp judge.cpp machines.cpp
  memory_trials.cpp trial.cpp
  LIBRARIES peerproof_test_support fmt::fmt Threads::Threads)
peerproof_copy_files(tests/campaign-machines machines/*.toml)

find_package(CLI11 REQUIRED)
add_executable(fault-campaign main.cpp)
target_link_libraries(fault-campaign PRIVATE peerproof_campaign CLI11::CLI11)
set_target_properties(fault-campaign PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
foreach(target peerproof_campaign fault-campaign)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

peerproof_add_plugin(careless careless.cpp)
target_link_libraries(careless PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(careless PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/careless-plugin)

peerproof_add_test(campaign LONG SOURCES campaign_test.cpp LIBRARIES peerproof_campaign)
add_dependencies(test-campaign careless)
