#!/bin/bash
# build.sh OUT VERSION=BINARIES...: a web root laid out like upstream's, with a signed apt
# repository for each minor and the plain binaries of each release.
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
    local program=$1 version=$2-1.1 tree=$scratch/$1-$2
    local repository=$out/core:/stable:/v${2%.*}/deb file=amd64/${1}_${2}-1.1_amd64.deb
    install -D "$3/$program" "$tree/usr/bin/$program"
    install -d "$tree/DEBIAN" "$repository/amd64"
    printf '%s\n' "Package: $program" "Version: $version" "Architecture: amd64" \
        "Maintainer: refit lab <lab@refit.invalid>" "Description: $program for the lab" >"$tree/DEBIAN/control"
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

gpg --batch --passphrase '' --quick-generate-key "refit lab <lab@refit.invalid>" ed25519 sign never
gpg --batch --export --output "$out/keyring.gpg"
for repository in "$out"/core:/stable:/*/deb; do
    sign_repository "$repository"
done
