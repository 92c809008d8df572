# The hooks find the program relative to themselves, so they work from the build tree too.
set(hooks ${PEERPROOF_DATA_DIR}/hooks)
peerproof_copy_files(${hooks} common.sh peerproof.default)
install(FILES common.sh peerproof.default DESTINATION ${hooks} COMPONENT runtime)
foreach(folder kubernetes nhc slurm systemd)
  peerproof_copy_files(${hooks}/${folder} ${folder}/*)
  install(DIRECTORY ${folder} DESTINATION ${hooks} USE_SOURCE_PERMISSIONS COMPONENT runtime)
endforeach()

install(DIRECTORY helm DESTINATION ${hooks} COMPONENT runtime)

add_subdirectory(packages)
if(PEERPROOF_PORTABLE)
  add_subdirectory(portable)
endif()
