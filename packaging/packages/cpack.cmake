# The DEB and RPM packages, one for each component. See make-packages.

set(PEERPROOF_LICENSE NOASSERTION CACHE STRING "The licence field of every package")
set(PEERPROOF_PACKAGER "peerproof maintainers <maintainers@peerproof.invalid>"
  CACHE STRING "The maintainer field of every package")

# Builds for two toolkits suit different drivers, so their files must not have the same name.
set(release 1)
set(components runtime dev)
if(PEERPROOF_HAVE_CUDA)
  string(REGEX MATCH "^[0-9]+" cuda_major ${CUDAToolkit_VERSION})
  set(release 1.cuda${cuda_major})
  list(APPEND components cuda)
endif()
if(TARGET pair-transfer-ucx)
  list(APPEND components ucx)
endif()

set(CPACK_COMPONENTS_ALL ${components})
set(CPACK_PACKAGE_CONTACT ${PEERPROOF_PACKAGER})
set(CPACK_PACKAGE_VENDOR peerproof)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR DEB RPM)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
  GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# describe(COMPONENT DEB-NAME RPM-NAME SUMMARY LINE...)
macro(peerproof_describe_package component deb_name rpm_name summary)
  string(TOUPPER ${component} key)
  string(JOIN "\n" description ${ARGN})
  set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${deb_name})
  set(CPACK_DEBIAN_${key}_DESCRIPTION "${summary}\n${description}")
  set(CPACK_RPM_${key}_PACKAGE_NAME ${rpm_name})
  set(CPACK_RPM_${key}_PACKAGE_SUMMARY ${summary})
  set(CPACK_RPM_${key}_PACKAGE_DESCRIPTION ${description})
  if(NOT key STREQUAL RUNTIME)
    set(CPACK_DEBIAN_${key}_PACKAGE_DEPENDS "peerproof (= ${PROJECT_VERSION}-${release})")
    set(CPACK_RPM_${key}_PACKAGE_REQUIRES "peerproof = ${PROJECT_VERSION}-${release}")
    set(CPACK_RPM_${key}_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
      ${shared_folders} /usr/lib/peerproof /usr/lib/peerproof/plugins /usr/share/peerproof)
  endif()
endmacro()

set(shared_folders /usr/share/man /usr/share/man/man1 /usr/share/man/man5 /usr/share/cmake
  /usr/share/pkgconfig /usr/share/bash-completion /usr/share/bash-completion/completions
  /usr/share/fish /usr/share/fish/vendor_completions.d /usr/share/zsh /usr/share/zsh/site-functions)

peerproof_describe_package(runtime peerproof peerproof "${PROJECT_DESCRIPTION}"
  "Verifies every byte that crosses between GPUs, and names the link, the"
  "mechanism and the workaround when one is damaged. This package has the"
  "program, the probes, the reporters and simulated machines. It runs with no"
  "driver. To check real GPUs, add peerproof-cuda.")
peerproof_describe_package(cuda peerproof-cuda peerproof-cuda "NVIDIA backend for peerproof"
  "Lets peerproof check NVIDIA GPUs. It is built with CUDA ${cuda_major} and carries its"
  "own CUDA runtime. It uses the driver and the NCCL that the machine has, and"
  "installs neither.")
peerproof_describe_package(ucx peerproof-ucx peerproof-ucx "UCX transport for peerproof"
  "Lets the probes fabric and pair-transfer move data through UCX, within a"
  "node and between nodes.")
peerproof_describe_package(dev peerproof-dev peerproof-devel "SDK for peerproof plugins"
  "The C and C++ headers, the CMake package, the pkg-config file and examples"
  "with which to write probes, reporters and backends.")

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE ${release})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# They bring their other libraries, and UCX may come from a Python environment.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "libc6 (>= 2.28), libgcc-s1 | libgcc1, libstdc++6 (>= 8)")
foreach(key CUDA UCX)
  string(APPEND CPACK_DEBIAN_${key}_PACKAGE_DEPENDS ", libc6 (>= 2.28)")
endforeach()
set(CPACK_DEBIAN_UCX_PACKAGE_RECOMMENDS libucx0)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "peerproof-cuda, peerproof-ucx")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/conffiles)
set(CPACK_DEBIAN_DEV_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION devel)

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE ${release})
set(CPACK_RPM_PACKAGE_RELEASE_DIST ON)
set(CPACK_RPM_PACKAGE_LICENSE ${PEERPROOF_LICENSE})
set(CPACK_RPM_PACKAGE_GROUP Applications/System)
set(CPACK_RPM_CHANGELOG_FILE ${CMAKE_CURRENT_BINARY_DIR}/rpm-changelog)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION ${shared_folders})
set(CPACK_RPM_DEV_PACKAGE_ARCHITECTURE noarch)
set(CPACK_RPM_DEV_PACKAGE_GROUP Development/Libraries)
# Stripping again would damage what patchelf has changed.
set(CPACK_RPM_SPEC_INSTALL_POST /bin/true)
# Plugins and bundled libraries are nothing for a package to depend on.
set(CPACK_RPM_SPEC_MORE_DEFINE "%global __provides_exclude_from ^/usr/lib/peerproof/
%global __requires_exclude -peerproof
%global _build_id_links none
Packager: ${PEERPROOF_PACKAGER}")
set(CPACK_RPM_RUNTIME_USER_FILELIST "%doc /usr/share/man/man1/peerproof.1.gz"
  "%doc /usr/share/man/man5/peerproof-profile.5.gz")

# The site's files, which an upgrade leaves as they were edited.
file(GLOB_RECURSE site_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/site CONFIGURE_DEPENDS site/*)
set(conffiles "")
foreach(file IN LISTS site_files)
  string(APPEND conffiles "/etc/peerproof/${file}\n")
  list(APPEND CPACK_RPM_RUNTIME_USER_FILELIST "%config(noreplace) /etc/peerproof/${file}")
endforeach()
file(CONFIGURE OUTPUT conffiles CONTENT ${conffiles})

string(TIMESTAMP rpm_date "%a %b %d %Y" UTC)
string(TIMESTAMP CPACK_PEERPROOF_DATE "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(CONFIGURE OUTPUT rpm-changelog CONTENT
  "* ${rpm_date} ${PEERPROOF_PACKAGER} - ${PROJECT_VERSION}-${release}\n- Built from the source.\n")

set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/finish-staging.cmake)
include(CPack)
