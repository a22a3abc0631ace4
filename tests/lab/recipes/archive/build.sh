#!/bin/bash
# build.sh OUT SYSTEM PACKAGE...: an apt repository in OUT. It has Debian's whole index, since apt's speed
# depends on that, but only the files that SYSTEM needs to upgrade itself and to install the packages.
set -euo pipefail
out=$1
status=$2/root/var/lib/dpkg/status
shift 2

# shellcheck disable=SC2016 # apt expands the field.
apt-get indextargets --format '$(FILENAME)' 'Origin: Debian' 'Created-By: Packages' |
    xargs /usr/lib/apt/apt-helper cat-file |
    sed 's,^Filename: .*/,Filename: ./,' >"$out/Packages"

mkdir "$out/partial"
apt=(apt-get -y -qq --download-only -o APT::Install-Recommends=true -o Debug::NoLocking=true
    -o Dir::State::status="$status" -o Dir::State::extended_states=/dev/null -o Dir::Cache::archives="$out")
"${apt[@]}" dist-upgrade
"${apt[@]}" install "$@"
rmdir "$out/partial"

cd "$out"
# apt's cache has the epoch in a file's name, and the index does not.
for file in *%3a*.deb; do
    [[ ! -e $file ]] || mv "$file" "${file%%_*}_${file#*%3a}"
done
printf 'Suite: stable\nDate: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" \
    "$(sha256sum <Packages | cut -d' ' -f1)" "$(stat -c %s Packages)" >Release
