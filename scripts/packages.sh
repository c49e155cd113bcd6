# Functions that install programs and libraries. The other scripts source this file.
# shellcheck shell=bash

# Where programs go that are not the system's.
# shellcheck disable=SC2034
cache=${XDG_CACHE_HOME:-$HOME/.cache}/cgis

as_root() {
    if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs any number of Debian's packages.
install_with_apt() {
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

# Installs a system package, given its names for apt, dnf and pacman.
install_package() {
    echo "installing $1" >&2
    if command -v apt-get >/dev/null; then
        install_with_apt "$1"
    elif command -v dnf >/dev/null; then
        as_root dnf install -y "${2:-$1}"
    elif command -v pacman >/dev/null; then
        as_root pacman -S --needed --noconfirm "${3:-$1}"
    else
        echo "no known package manager: install $1 yourself, and try again" >&2
        return 1
    fi >&2
}

# Installs packages of conda-forge into a new prefix. Fails if there is no tool for that.
install_from_conda_forge() {
    local tool
    for tool in micromamba mamba conda; do
        command -v "$tool" >/dev/null || continue
        echo "installing ${*:2} into $1" >&2
        "$tool" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
        return
    done
    return 1
}
