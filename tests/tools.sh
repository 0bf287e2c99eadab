# shellcheck shell=bash
# Installs missing programs under .tools/ and puts them on PATH. Source it from the project's root.
# Each function takes PROGRAM:PACKAGE pairs.

tools=$PWD/.tools
export PATH=$PATH:$tools/debian/usr/bin:$tools/conda/bin

# Sets `packages` to those whose program is missing, and fails if there are none.
find_missing() {
  packages=()
  local pair
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || packages+=("${pair#*:}")
  done
  ((${#packages[@]} > 0))
}

give_up() {
  echo "error: cannot install ${packages[*]} without $1; put their programs on PATH" >&2
  exit 2
}

# Unpacks rather than installs: that needs no root, and starts no system service.
from_debian() {
  find_missing "$@" || return 0
  command -v apt-get >/dev/null || give_up apt-get
  mkdir -p "$tools"/apt/{lists/partial,cache,downloads}
  local apt=(apt-get -qq -o "Dir::State::Lists=$tools/apt/lists" -o "Dir::Cache=$tools/apt/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1) archive
  "${apt[@]}" update
  (cd "$tools/apt/downloads" && "${apt[@]}" download "${packages[@]}")
  for archive in "$tools"/apt/downloads/*.deb; do
    dpkg-deb --extract "$archive" "$tools/debian"
  done
  rm -rf "$tools/apt"
}

from_conda_forge() {
  find_missing "$@" || return 0
  local conda action=create
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    give_up "micromamba, mamba or conda"
  [[ -d $tools/conda/conda-meta ]] && action=install
  "$conda" "$action" --yes --quiet --prefix "$tools/conda" \
    --override-channels --channel conda-forge "${packages[@]}"
}

# For programs that need their shared libraries installed.
system_wide() {
  find_missing "$@" || return 0
  command -v apt-get >/dev/null || give_up apt-get
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" apt-get -qq install --yes --no-install-recommends "${packages[@]}"
}
