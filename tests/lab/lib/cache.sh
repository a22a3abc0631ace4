# shellcheck shell=bash
# Installs the machine's tools, and builds what a lab is made from, once.

CACHE=${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/refit-lab
COREDNS_VERSION=1.8.4

install_tools() {
    local pair package missing=()
    for pair in curl:curl debootstrap:debootstrap docker-registry:docker-registry gpg:gnupg haproxy:haproxy \
        ip:iproute2 python3:python3 ssh:openssh-client sysctl:procps; do
        command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt-get update -qq >&2 || say "some of apt's sources did not answer; trying with the others"
    # The lab runs servers of its own, so those of the packages start neither now nor at boot.
    SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -qq --no-install-recommends "${missing[@]}" >&2
    for package in "${missing[@]}"; do
        rm -f "/etc/systemd/system/multi-user.target.wants/$package.service"
    done
}

# cached RECIPE ARGUMENT...: prints the folder that recipes/RECIPE/build.* makes from the arguments.
# The name holds a hash of the recipe and the arguments, so checkouts can share the cache safely.
cached() (
    recipe=$1
    shift
    cd "$LAB/recipes/$recipe" || exit
    key=$({ printf '%s\n' "$@"; find . -maxdepth 1 -type f -exec sha256sum {} + | LC_ALL=C sort; } | sha256sum)
    entry=$CACHE/$recipe-${key:0:16}
    mkdir -p "$CACHE"
    exec 9>"$entry.lock"
    flock 9
    if [[ ! -d $entry ]]; then
        say "building $entry"
        rm -rf --one-file-system "$entry.partial"
        mkdir "$entry.partial"
        builder=(./build.*)
        PYTHONDONTWRITEBYTECODE=1 "${builder[0]}" "$entry.partial" "$@" >"$entry.log" 2>&1 9>&- ||
            die "the $recipe recipe failed. The end of $entry.log:"$'\n'"$(tail -n 30 "$entry.log")"
        mv "$entry.partial" "$entry"
    fi
    echo "$entry"
)

# build_caches VERSION...: sets DEBIAN, FORKY, DOWNLOADS, RPMS, RUNTIMES, NODE_ROOT, and BINARIES and IMAGES by version.
# shellcheck disable=SC2034 # The callers read them.
build_caches() {
    local version coredns system releases=()
    declare -gA BINARIES IMAGES
    DEBIAN=$(cached debian)
    FORKY=$(cached forky "$DEBIAN")
    coredns=$(cached conda "coredns=$COREDNS_VERSION")
    for version; do
        BINARIES[$version]=$(cached conda kubernetes-{server,node,client}="$version")
        IMAGES[$version]=$(cached images "$version" "${BINARIES[$version]}" "$coredns" "$FORKY/etcd" "$DEBIAN")
        releases+=("$version=${BINARIES[$version]}")
    done
    DOWNLOADS=$(cached downloads "${releases[@]}")
    NODE_ROOT=$DEBIAN/root RPMS='' RUNTIMES=''
    if ((CONTAINERD == 1)); then
        RUNTIMES=$(cached containerd "$DEBIAN" "$FORKY")
    fi
    if [[ $INSTALL == rpm ]]; then
        system=$(cached system "$DEBIAN")
        RPMS=$(cached rpms "$system" "$DOWNLOADS")
        NODE_ROOT=$system/root
    fi
}
