# Makes an installed tree need nothing but glibc and GCC's runtime.

# `bundle` opens libarchive at run time. The whole library brings many others, so this one has only
# the functions in use.
set(user ${PROJECT_SOURCE_DIR}/core/cli/bundle/archive.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${user})
file(READ ${user} text)
string(REGEX MATCHALL "LIBARCHIVE\\(archive_[a-z_0-9]+" functions "${text}")
list(TRANSFORM functions REPLACE "LIBARCHIVE\\(" "")
file(CONFIGURE OUTPUT exports CONTENT "{ global: ${functions}; local: *; };")
list(TRANSFORM functions PREPEND -u)
set(libraries ${PEERPROOF_ENVIRONMENT}/lib)
add_custom_command(OUTPUT libarchive.so.13 DEPENDS ${user} VERBATIM
  COMMAND ${CMAKE_C_COMPILER} -shared -s -o libarchive.so.13 ${functions} ${libraries}/libarchive.a
    -L${libraries} -lz -liconv -lcharset
    -Wl,-soname,libarchive.so.13,--no-undefined,--gc-sections,--version-script=exports)
add_custom_target(small-libarchive ALL DEPENDS libarchive.so.13)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libarchive.so.13 DESTINATION lib/peerproof/libraries
  COMPONENT runtime)

install(CODE "
  set(tree \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${CMAKE_CURRENT_SOURCE_DIR}/bundle-libraries]] [[${libraries}]] \"\${tree}\")
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND python3 [[${CMAKE_CURRENT_SOURCE_DIR}/licences.py]] [[${PEERPROOF_ENVIRONMENT}]]
      \"\${tree}\" [[${CUDAToolkit_VERSION}]])"
  ALL_COMPONENTS)
