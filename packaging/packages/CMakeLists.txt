# What an installation has beside the program, and how CPack makes packages of it.

# The manual pages are made from the program's own help, so they cannot drift from it.
foreach(page peerproof.1 peerproof-profile.5)
  cmake_path(GET page EXTENSION section)
  string(REPLACE "." "man" folder ${section})
  set(made ${PROJECT_BINARY_DIR}/share/man/${folder}/${page}.gz)
  add_custom_command(OUTPUT ${made} COMMENT "Writing the manual page ${page}" VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/make-page $<TARGET_FILE:peerproof> ${page} ${made}
    DEPENDS peerproof manual/make-page manual/${page}.in)
  install(FILES ${made} DESTINATION share/man/${folder} COMPONENT runtime)
  list(APPEND pages ${made})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})

install(PROGRAMS completion/complete DESTINATION ${PEERPROOF_DATA_DIR} COMPONENT runtime)
install(FILES completion/peerproof.bash RENAME peerproof
  DESTINATION share/bash-completion/completions COMPONENT runtime)
install(FILES completion/peerproof.fish DESTINATION share/fish/vendor_completions.d COMPONENT runtime)
# Debian's zsh looks in /usr/share/zsh/vendor-completions alone; all others in site-functions.
foreach(folder site-functions vendor-completions)
  install(FILES completion/peerproof.zsh RENAME _peerproof DESTINATION share/zsh/${folder}
    COMPONENT runtime)
endforeach()

install(DIRECTORY DESTINATION lib/peerproof/vendor/profiles COMPONENT runtime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/peerproof COMPONENT runtime)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION share/doc/peerproof COMPONENT runtime
  OPTIONAL)

if(PEERPROOF_PORTABLE)
  include(cpack.cmake)
endif()
