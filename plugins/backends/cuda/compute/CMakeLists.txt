add_library(peerproof_product_kernel STATIC product_kernel.cu)
target_include_directories(peerproof_product_kernel PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(peerproof_product_kernel PRIVATE peerproof::sdk)
# wgmma exists only in code built for exactly sm_90a, whose PTX would suit no later GPU.
string(REGEX REPLACE "(^|;)90(;|$)" "\\190-real;90-virtual\\2" gpus "${CMAKE_CUDA_ARCHITECTURES}")
list(TRANSFORM gpus REPLACE "^90-real$" "90a-real")
set_target_properties(peerproof_product_kernel PROPERTIES CUDA_ARCHITECTURES "${gpus}")

peerproof_add_library(peerproof_cuda_compute SOURCES compute.cpp multiplier.cpp
  LIBRARIES peerproof_cuda)
target_link_libraries(plugin-cuda PRIVATE peerproof_cuda_compute peerproof_product_kernel)
