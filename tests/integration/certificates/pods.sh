# shellcheck shell=bash
# Gives the control plane of etcd/node.sh real containers that only sleep, and a stand-in for the
# kubelet that starts them again. There is no crictl, so the calls to CRI are written out.
# shellcheck source=SCRIPTDIR/../etcd/node.sh
source "$(dirname "${BASH_SOURCE[0]}")/../etcd/node.sh"
image=localhost/sleep:1 socket=/run/containerd/containerd.sock

ldd /bin/sleep | grep -o '/[^ ]*' | tar -chf layer.tar /bin/sleep -T - 2>/dev/null
cat >image.json <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {"Entrypoint": ["/bin/sleep", "infinity"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(digest layer.tar)"]}}
END
echo "[{\"Config\": \"image.json\", \"RepoTags\": [\"$image\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
install -D /dev/stdin /etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$image"
restrict_oom_score_adj = true
disable_apparmor = true
containerd.snapshotter = "native"
END
touch /etc/resolv.conf
start_runtime
systemctl start kubelet
tar -c layer.tar image.json manifest.json | ctr -n k8s.io images import --snapshotter native - >/dev/null

# Protobuf, in hex.
varint() { if (($1 < 128)); then printf %02x "$1"; else printf %02x%02x $(($1 % 128 + 128)) $(($1 / 128)); fi; }
field() { echo "$(varint $(($1 * 8 + 2)))$(varint $((${#2} / 2)))$2"; }
string() { field "$1" "$(printf %s "$2" | od -An -v -tx1 | tr -d ' \n')"; }
label() { field 9 "$(string 1 "io.kubernetes.pod.$1")$(string 2 "$2")"; }

# call METHOD REQUEST: prints the id in the answer.
call() {
    printf %b "$(printf 00%08x%s $((${#2} / 2)) "$2" | sed 's/../\\x&/g')" |
        curl -sS --http2-prior-knowledge --unix-socket $socket -H content-type:application/grpc \
            --data-binary @- "http://localhost/runtime.v1.RuntimeService/$1" | tail -c +8
}

# start_container POD UID CONTAINER: in the node's network. The file `starts` counts them.
start_container() {
    local pod container
    echo "$1" >>starts
    pod=$(field 1 "$(string 1 "$1")$(string 2 "$2")$(string 3 kube-system)")$(field 8 "$(field 2 "$(field 1 0802)")")
    [ -s "$1.pod" ] || call RunPodSandbox "$(field 1 "$pod")" >"$1.pod"
    container=$(field 1 "$(string 1 "$3")10$(varint "$(wc -l <starts)")")$(field 2 "$(string 1 $image)")
    container+=$(label name "$1")$(label uid "$2")$(label namespace kube-system)
    container+=$(field 15 "$(field 2 "$(field 3 08021001)")")
    call CreateContainer "$(string 1 "$(<"$1.pod")")$(field 2 "$container")$(field 3 "$pod")" >"$1.id"
    call StartContainer "$(string 1 "$(<"$1.id")")"
}

# keep_running POD UID CONTAINER
keep_running() {
    start_container "$@"
    while sleep 0.5; do
        ctr -n k8s.io tasks list | grep "$(<"$1.id").*RUNNING" || start_container "$@"
    done >/dev/null 2>&1 &
}

# load TITLE ARGUMENTS: prints how often each pod has started by then.
load() {
    task certificate_load "$2, socket: $socket, timeout: 60"
    echo "$1: $(sort starts | uniq -c | xargs)"
}
