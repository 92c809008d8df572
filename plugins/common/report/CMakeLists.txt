peerproof_add_library(peerproof_report
  SOURCES document.cpp text.cpp tally.cpp sections.cpp conclusion.cpp screen.cpp brief.cpp
    one_gpu.cpp
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
