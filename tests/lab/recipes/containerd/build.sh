#!/bin/bash
# build.sh OUT DEBIAN FORKY: a web root with containerd 2 as upstream's release archive, and in a
# signed apt repository that also has the nodes' own version. OUT/containerd/version names it.
set -euo pipefail
out=$1/containerd root=$2/root programs=$3/containerd/usr/bin

scratch=$(mktemp -d)
export GNUPGHOME=$scratch/gnupg
mkdir -m 700 "$GNUPGHOME"
trap 'gpgconf --kill all; rm -rf "$scratch"' EXIT
version=$("$programs/containerd" --version | cut -d' ' -f3 | grep -oE '[0-9]+(\.[0-9]+){2}')

archive=containerd-$version-linux-amd64.tar.gz
install -d "$out/releases/v$version" "$out/deb"
echo "$version" >"$out/version"
cd "$out/releases/v$version"
tar -c -C "${programs%/bin}" bin | gzip -1 >"$archive"
sha256sum "$archive" >"$archive.sha256sum"

# publish VERSION: the tree as a package.
publish() {
    printf '%s\n' "Package: containerd" "Version: $1" "Architecture: amd64" "Depends: runc" \
        "Maintainer: refit lab <lab@refit.invalid>" "Description: containerd for the lab" >"$tree/DEBIAN/control"
    dpkg-deb --build -Znone "$tree" package.deb
    cat "$tree/DEBIAN/control" - >>Packages <<END
Filename: containerd_$1_amd64.deb
Size: $(stat -c %s package.deb)
SHA256: $(sha256sum <package.deb | head -c 64)

END
    mv package.deb "containerd_$1_amd64.deb"
}

cd "$out/deb"
tree=$scratch/tree
install -D -t "$tree/usr/bin" "$root"/usr/bin/{containerd*,ctr}
install -D -m 644 -t "$tree/etc/containerd" "$root/etc/containerd/config.toml"
install -D -m 644 -t "$tree/lib/systemd/system" "$root/lib/systemd/system/containerd.service"
install -D "$root/var/lib/dpkg/info/containerd.postinst" "$tree/DEBIAN/postinst"
echo /etc/containerd/config.toml >"$tree/DEBIAN/conffiles"
publish "$(dpkg-query --admindir="$root/var/lib/dpkg" --show --showformat='${Version}' containerd)"

# Like Docker's package, it brings a file that turns CRI off. Like upstream's, its unit sets no limit on open files.
rm "$tree"/usr/bin/*
install -t "$tree/usr/bin" "$programs"/*
echo 'disabled_plugins = ["cri"]' >"$tree/etc/containerd/config.toml"
sed -i /^LimitNOFILE/d "$tree/lib/systemd/system/containerd.service"
publish "$version-1"

printf '%s\n' "Origin: refit lab" "Date: $(date -Ru)" "Architectures: amd64" "SHA256:" \
    " $(sha256sum <Packages | head -c 64) $(stat -c %s Packages) Packages" >Release
gpg --batch --passphrase '' --quick-generate-key "refit lab <lab@refit.invalid>" ed25519 sign never
gpg --batch --clearsign --output InRelease Release
gpg --batch --export --output "$out/keyring.gpg"
