#!/bin/bash
# build.sh OUT VERSION=BINARIES...: a web root laid out like upstream's, with a signed apt
# repository for each minor and the plain binaries of each release, and one of system updates.
set -euo pipefail
out=$1
shift
programs=(kubeadm kubectl kubelet)

scratch=$(mktemp -d)
export GNUPGHOME=$scratch/gnupg
mkdir -m 700 "$GNUPGHOME"
trap 'gpgconf --kill all; rm -rf "$scratch"' EXIT

# add_release VERSION BINARIES
add_release() {
    local folder=$out/release/v$1/bin/linux/amd64 program
    mkdir -p "$folder"
    for program in "${programs[@]}"; do
        ln "$2/$program" "$folder"
        sha256sum <"$folder/$program" | head -c 64 >"$folder/$program.sha256"
    done
    printf 'v%s' "$1" >"$out/release/stable-${1%.*}.txt"
}

# add_package PROGRAM VERSION BINARIES
add_package() {
    local program=$1 tree=$scratch/$1_$2-1.1
    install -D "$3/$program" "$tree/usr/bin/$program"
    describe "$tree" "$program" "$2-1.1"
    case $program in
    kubeadm)
        install -D -m 644 -t "$tree/usr/lib/systemd/system/kubelet.service.d" 10-kubeadm.conf
        ;;
    kubelet)
        install -D -m 644 -t "$tree/usr/lib/systemd/system" kubelet.service
        install -D -m 644 <(echo KUBELET_EXTRA_ARGS=) "$tree/etc/default/kubelet"
        install -d "$tree/etc/kubernetes/manifests"
        install kubelet.postinst "$tree/DEBIAN/postinst"
        echo /etc/default/kubelet >"$tree/DEBIAN/conffiles"
        echo "Depends: conntrack, iptables, mount" >>"$tree/DEBIAN/control"
        ;;
    esac
    publish "$tree" "$out/core:/stable:/v${2%.*}/deb"
}

# add_kernel VERSION: stands in for a package whose update needs a reboot.
add_kernel() {
    local tree=$scratch/lab-kernel_$1
    describe "$tree" lab-kernel "$1"
    install lab-kernel.postinst "$tree/DEBIAN/postinst"
    publish "$tree" "$out/system"
}

# describe TREE PACKAGE VERSION
describe() {
    install -d "$1/DEBIAN"
    printf '%s\n' "Package: $2" "Version: $3" "Architecture: amd64" \
        "Maintainer: refit lab <lab@refit.invalid>" "Description: $2 for the lab" >"$1/DEBIAN/control"
}

# publish TREE REPOSITORY
publish() {
    local tree=$1 repository=$2 file=amd64/${1##*/}_amd64.deb
    install -d "$repository/amd64"
    dpkg-deb --build -Znone "$tree" "$repository/$file"
    {
        cat "$tree/DEBIAN/control"
        echo "Filename: $file"
        echo "Size: $(stat -c %s "$repository/$file")"
        echo "SHA256: $(sha256sum <"$repository/$file" | head -c 64)"
        echo
    } >>"$repository/Packages"
    rm -r "$tree"
}

sign_repository() (
    cd "$1"
    printf '%s\n' "Origin: refit lab" "Date: $(date -Ru)" "Architectures: amd64" "SHA256:" \
        " $(sha256sum <Packages | head -c 64) $(stat -c %s Packages) Packages" >Release
    gpg --batch --clearsign --output InRelease Release
    gpg --batch --armor --export --output Release.key
)

while IFS='=' read -r version binaries; do
    add_release "$version" "$binaries"
    for program in "${programs[@]}"; do
        add_package "$program" "$version" "$binaries"
    done
done < <(printf '%s\n' "$@" | sort --version-sort)
add_kernel 1
add_kernel 2

gpg --batch --passphrase '' --quick-generate-key "refit lab <lab@refit.invalid>" ed25519 sign never
gpg --batch --export --output "$out/keyring.gpg"
for repository in "$out"/core:/stable:/*/deb "$out/system"; do
    sign_repository "$repository"
done
