#!/bin/sh
# keeper.sh SCRATCH TMPFILES PATIENCE ADDRESS...: the main process of a sandbox's unit, in a network
# namespace of its own. Each line in the pipe `requests` names a folder whose `script` it starts.
# An empty line is a heartbeat. When none comes for PATIENCE seconds it exits, and systemd ends the rest.
set -eu
scratch=$1 tmpfiles=$2 patience=$3
shift 3

# After a power cut, the next boot removes the scratch folder.
printf 'R! "%s"\nr! %s\n' "$scratch" "$tmpfiles" >"$tmpfiles"
sync "$tmpfiles" "${tmpfiles%/*}"
mkdir -m 700 "$scratch"
cd "$scratch"

ip link set lo up
# systemd-socket-proxyd resolves with AI_ADDRCONFIG, to which 127.0.0.1 and ::1 do not count: it
# would refuse the family that has no other address. A kernel may have no IPv6.
ip address replace 127.0.0.2/8 dev lo
ip address replace 100::1/128 dev lo 2>/dev/null || true
for address; do
    ip address replace "$address" dev lo
done

mkfifo pipe
exec 3<>pipe
mv pipe requests
# shellcheck disable=SC2016 # The inner shell expands it.
while name=$(timeout "$patience" sh -c 'read -r line; echo "$line"' <&3); do
    [ -n "$name" ] || continue
    (
        cd "$name"
        status=0
        env -i PATH="$PATH" sh script </dev/null >log 2>&1 3<&- || status=$?
        echo "$status" >status.new
        mv status.new status
    ) &
done
