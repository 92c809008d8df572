# The kinds of target in this tree. Each includes from the tree's root: "plugins/common/...".

# Adds every folder that matches a pattern and has a CMakeLists.txt.
function(peerproof_add_each)
  foreach(pattern IN LISTS ARGN)
    file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern}/CMakeLists.txt)
    foreach(list IN LISTS lists)
      cmake_path(GET list PARENT_PATH folder)
      cmake_path(GET folder FILENAME name)
      if(NOT name IN_LIST PEERPROOF_LEAVE_OUT)
        add_subdirectory(${folder})
      endif()
    endforeach()
  endforeach()
endfunction()

# peerproof_add_library(TARGET SOURCES ... LIBRARIES ...): private code that tests can link too.
function(peerproof_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${target} STATIC ${arg_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC peerproof::sdk ${arg_LIBRARIES})
endfunction()

# For a backend or reporter. It takes the arguments of peerproof_add_probe.
function(peerproof_add_bundled_plugin name)
  peerproof_add_probe(${ARGV})
  target_include_directories(plugin-${name} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()

# A new build tree has no times yet, and these must not start last.
set(peerproof_slowest_tests cuda-double ddp host p2p topology)
# What `./dev aarch64` runs: each probe of the default profile on simulated machines, and its base.
set(peerproof_emulated_tests collectives compatibility contract core ddp decode faults health kit
  load machine memory p2p pair-transfer pattern runtime topology triage)

# peerproof_add_test(NAME SOURCES ... LIBRARIES ... [GPU] [LONG]) makes build/tests/test-NAME.
# With GPU or LONG, its doctest suite "gpu" or "long" is a CTest entry of its own, with that label.
function(peerproof_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GPU;LONG" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${arg_SOURCES})
  target_link_libraries(test-${name} PRIVATE peerproof_test_main ${arg_LIBRARIES})
  # Test code takes far longer to optimise than to run.
  target_compile_options(test-${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND test-${name} --test-suite-exclude=gpu,long)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
  if(name IN_LIST peerproof_slowest_tests)
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
  if(name IN_LIST peerproof_emulated_tests)
    set_tests_properties(${name} PROPERTIES LABELS emulated TIMEOUT 3600)
    add_dependencies(emulated-tests test-${name})
  endif()
  if(arg_LONG)
    add_test(NAME ${name}-long COMMAND test-${name} --test-suite=long)
    set_tests_properties(${name}-long PROPERTIES LABELS long SKIP_RETURN_CODE 77 TIMEOUT 900)
  endif()
  if(arg_GPU)
    add_test(NAME ${name}-gpu COMMAND test-${name} --test-suite=gpu)
    set_tests_properties(${name}-gpu PROPERTIES
      LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT 1800)
  endif()
endfunction()

# Copies files of the current folder to the same place in the build tree as DESTINATION gives.
function(peerproof_copy_files destination)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${destination}/${name} COPYONLY)
  endforeach()
endfunction()

# Lists the targets made so far in a folder and below it.
function(peerproof_targets_under folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    peerproof_targets_under(${subfolder} more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
