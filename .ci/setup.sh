# shellcheck shell=bash
# Installs what each command of ./dev needs, where it is missing. Sourced from the tree's root.

# The toolkit's installer leaves nvcc off the PATH.
PATH=$PATH:/usr/local/cuda/bin

install_packages() {
  local missing=() package as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; going on as if these were installed: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

# python_tool NAME: a program of the private environment that holds pip and the Python linters.
python_tool() {
  if [[ ! -x .deps/venv/bin/pip ]]; then
    install_packages python3-venv
    python3 -m venv .deps/venv
  fi
  ".deps/venv/bin/$1" "${@:2}"
}

toolkit_has() {
  [[ -f .deps/include/$1 ]] || nvcc -x c++ -E - <<<"#include <$1>" >/dev/null 2>&1 ||
    [[ -f $(dirname "$(readlink -f "$(command -v nvcc)")")/../include/$1 ]]
}

# fetch_header HEADER REQUIREMENT: takes a header from one of NVIDIA's wheels.
fetch_header() {
  toolkit_has "$1" && return
  echo "The CUDA toolkit lacks $1; taking it from $2." >&2
  install_packages unzip
  local folder
  folder=$(mktemp -d)
  mkdir -p .deps/include
  python_tool pip download --quiet --no-deps --only-binary=:all: --dest "$folder" "$2"
  unzip -qoj "$folder"/*.whl "*/include/$1" -d .deps/include
  rm -r "$folder"
}

# Only the declarations: both libraries are opened at run time.
set_up_cuda_headers() {
  command -v nvcc >/dev/null || return 0
  fetch_header nvml.h nvidia-nvml-dev==13.0.87
  fetch_header nccl.h nvidia-nccl-cu13==2.28.3
}

set_up_build() {
  install_packages build-essential ccache cmake ninja-build pkg-config doctest-dev libarchive-dev \
    libboost-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libhwloc-dev libpcre2-dev libpugixml-dev libsodium-dev \
    libspdlog-dev libtomlplusplus-dev libucx-dev libutf8proc-dev nlohmann-json3-dev zlib1g-dev
  set_up_cuda_headers
}

# configure PRESET [CMAKE FLAG...]
configure() {
  local strict=OFF launchers=() language
  [[ ${CI:-} == true ]] && strict=ON
  for language in C CXX CUDA; do launchers+=("-DCMAKE_${language}_COMPILER_LAUNCHER=ccache"); done
  cmake --preset "$@" --log-level=NOTICE "${launchers[@]}" \
    -DPEERPROOF_WERROR="$strict" -DPEERPROOF_REQUIRE_CUDA="$strict" >/dev/null
}

# With these the tests build in half the time. Older releases of Clang cannot build the host.
use_quickest_compiler() {
  apt-cache show clang-22 &>/dev/null || return 0
  install_packages clang-22 mold
  export CC=clang-22 CXX=clang++-22 LDFLAGS=-fuse-ld=mold
}

set_up_tests() {
  install_packages clang cmark-gfm curl faketime fish iproute2 locales openmpi-bin procps prometheus python3-jsonschema \
    python3-junitparser shellcheck zsh
}

# Where this fails, the test that needs it shows as skipped.
set_up_real_engine() {
  [[ ! -f .deps/engine/ready ]] && command -v micromamba >/dev/null || return 0
  echo "Installing llama.cpp and a small model into .deps/engine." >&2
  if ! python_tool pip install --quiet gguf==0.19.0 ||
    ! tests/engine/set-up-engine.sh "$PWD/.deps/engine" .deps/venv/bin/python; then
    echo "That failed, so the real engine will not be tested." >&2
  fi
}

# The kernel's package is only unpacked: installing it would change how this machine boots.
set_up_guest() {
  install_packages busybox-static cpio ibverbs-providers iproute2 qemu-system-x86
  export PEERPROOF_GUEST_KERNEL=${PEERPROOF_GUEST_KERNEL:-$PWD/.deps/guest-kernel}
  [[ ! -d $PEERPROOF_GUEST_KERNEL ]] || return 0
  local package folder
  package=$(apt-cache depends linux-image-amd64 2>/dev/null | awk '/Depends: linux-image/ { print $2 }') || true
  if [[ ! $package ]]; then
    echo "Debian's linux-image-amd64 is not offered here. Unpack an x86-64 kernel's package," \
      "and name that folder in PEERPROOF_GUEST_KERNEL." >&2
    return 1
  fi
  echo "Unpacking $package into $PEERPROOF_GUEST_KERNEL." >&2
  mkdir -p "${PEERPROOF_GUEST_KERNEL%/*}"
  folder=$(mktemp -d "$PEERPROOF_GUEST_KERNEL.XXXXXX")
  (cd "$folder" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb unpacked)
  mv "$folder/unpacked" "$PEERPROOF_GUEST_KERNEL"
  rm -r "$folder"
}

set_up_lint() {
  # Earlier versions also search the system's headers, which takes twice as long.
  install_packages clang-tidy-22 git shellcheck
  # Pinned, because each version formats and complains a little differently.
  python_tool pip install --quiet clang-format==14.0.6 mypy==1.13.0 ruff==0.8.4
}

set_up_packaging() {
  install_packages build-essential ccache cmake dpkg-dev file ninja-build pkg-config rpm umoci
  python_tool pip install --quiet --upgrade 'pip>=23.1' auditwheel==6.8.2 scikit-build-core==1.2.1
  packaging/portable/set-up
  set_up_cuda_headers
}

set_up_package_checks() {
  install_packages bubblewrap curl git iproute2 libucx0 openssl prometheus python3-venv rpm skopeo umoci
  python_tool pip install --quiet uv
  [[ -x .deps/kubernetes/bin/helm ]] || micromamba create --yes --prefix "$PWD/.deps/kubernetes" \
    --override-channels --channel conda-forge etcd kubernetes-{client,server}=1.34 kubernetes-helm >/dev/null
}

# The libraries are only unpacked, so this machine's packages stay of one architecture.
set_up_aarch64() {
  install_packages g++-aarch64-linux-gnu mmdebstrap qemu-user-static unzip
  local root=$PWD/.deps/aarch64
  [[ ! -f $root/ready ]] || return 0
  echo "Unpacking Debian's libraries for aarch64 into .deps/aarch64." >&2
  rm -rf "$root"
  local libraries=(archive boost cli11 curl4-openssl fmt hwloc pcre2 pugixml sodium spdlog
    stdc++-12 tomlplusplus ucx utf8proc)
  libraries=("${libraries[@]/#/lib}" doctest nlohmann-json3 zlib1g)
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' | sort -u |
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="${libraries[*]/%/-dev}" \
      "" "$root" -
  # Absolute links would lead out of the folder.
  find "$root" -type l -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} ';'
  if command -v nvcc >/dev/null; then
    python_tool pip download --quiet --no-deps --only-binary=:all: --dest "$root" \
      --platform manylinux2014_aarch64 "nvidia-cuda-runtime==$(nvcc --version | grep -oP 'release \K[\d.]+').*"
    unzip -qoj "$root"/*.whl '*/lib/*.a' -d "$root/cuda"
  fi
  touch "$root/ready"
}
