#!/bin/bash
# build.sh OUT PACKAGE=VERSION...: the programs of those conda-forge packages, in OUT.
set -euo pipefail
out=$1
shift

if ! command -v micromamba >/dev/null; then
    echo "the lab takes Kubernetes from conda-forge: install micromamba and put it on PATH" >&2
    exit 1
fi
micromamba create --quiet --yes --no-deps --always-copy --prefix "$out/prefix" --channel conda-forge "$@"
mv "$out"/prefix/bin/* "$out"
rm -r "$out/prefix"
