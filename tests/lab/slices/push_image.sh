#!/bin/bash
# push_image.sh REFIT TAG: puts an image like deploy/Containerfile's in the lab's registry, as refit:TAG.
# The lab has no image builder and no base image, so it is made of this machine's programs.
set -euo pipefail
refit=$1 tag=$2
api=http://registry.lab:5000/v2/refit
media=application/vnd.oci.image
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

install -D --strip "$refit" "$root/usr/local/bin/refit"
install -D /bin/sh "$root/bin/sh"
install -D /usr/bin/ssh "$root/usr/bin/ssh"
ldd "$refit" /bin/sh /usr/bin/ssh | grep -oP '/\S+(?= \(0x)' | sort -u |
    while read -r library; do install -D "$library" "$root$library"; done
install -d "$root/etc" "$root/home/refit"
echo 'refit:x:10001:10001::/home/refit:/bin/sh' | install -m 644 /dev/stdin "$root/etc/passwd"
tar -C "$root" -cf "$work/layer" .

digest() { echo "sha256:$(sha256sum <"$1" | cut -d ' ' -f 1)"; }

# push FILE TYPE: uploads a blob, and prints its descriptor.
push() {
    local location
    location=$(curl -fsS -X POST -o /dev/null -w '%header{location}' "$api/blobs/uploads/")
    curl -fsS -T "$1" -H 'Content-Type: application/octet-stream' "$location&digest=$(digest "$1")"
    echo "{\"mediaType\": \"$media.$2\", \"digest\": \"$(digest "$1")\", \"size\": $(stat -c %s "$1")}"
}

cat >"$work/config" <<EOF
{"architecture": "amd64", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Entrypoint": ["refit"], "User": "10001"},
 "rootfs": {"type": "layers", "diff_ids": ["$(digest "$work/layer")"]}}
EOF
config=$(push "$work/config" config.v1+json)
layer=$(push "$work/layer" layer.v1.tar)
curl -fsS -X PUT -H "Content-Type: $media.manifest.v1+json" "$api/manifests/$tag" --data-binary \
    "{\"schemaVersion\": 2, \"mediaType\": \"$media.manifest.v1+json\", \"config\": $config, \"layers\": [$layer]}"
