if(NOT PEERPROOF_HAVE_CUDA)
  return()
endif()

peerproof_add_library(peerproof_cuda_double
  SOURCES runtime/capture.cpp runtime/devices.cpp runtime/graphs.cpp runtime/kernels.cpp
    runtime/machine.cpp runtime/memory.cpp runtime/pools.cpp runtime/products.cpp runtime/streams.cpp
    runtime/vmm.cpp
  LIBRARIES peerproof_cuda_headers fmt::fmt Threads::Threads)

# The backend as it ships, but for the runtime and the kernels' compiler.
get_target_property(backend_libraries plugin-cuda LINK_LIBRARIES)
list(REMOVE_ITEM backend_libraries CUDA::cudart_static peerproof_product_kernel)
get_target_property(backend_sources plugin-cuda SOURCES)
list(FILTER backend_sources EXCLUDE REGEX "\\.cu$")
list(TRANSFORM backend_sources PREPEND ${PROJECT_SOURCE_DIR}/plugins/backends/cuda/ REGEX "^[^/]")
peerproof_add_plugin(cuda-on-double ${backend_sources})
target_link_libraries(cuda-on-double PRIVATE ${backend_libraries} peerproof_cuda_double)
set_target_properties(cuda-on-double PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

peerproof_add_test(cuda-double LONG SOURCES backend_test.cpp load_test.cpp machines_test.cpp rules_test.cpp
  LIBRARIES peerproof_cuda_double)
add_dependencies(test-cuda-double cuda-on-double product test-contract test-faults)
