# shellcheck shell=sh
# The connections of the shell fallback. Each function says "MARKER:open", then joins the session's
# input and output to the socket until either side closes.
export LC_ALL=C

# For `sh -c RELAY MARKER`, with the socket as its input and the session's input on descriptor 4.
# shellcheck disable=SC2016
r_relay='exec 3<&0; echo "$0:open"; { cat; kill $$; } <&4 >&3 2>/dev/null & exec cat <&3'

# MARKER HOST PORT. nc does not say when it has connected, so it first tries the port.
r_tcp() {
    if command -v bash >/dev/null; then
        exec bash -c "exec 4<&0 <>\"/dev/tcp/\$1/\$2\" || exit; $r_relay" "$@"
    fi
    nc "$2" "$3" </dev/null >/dev/null && echo "$1:open" && exec nc "$2" "$3"
}

# MARKER PATH. No shell opens a Unix socket. Debian's base system has Perl, and Red Hat's has
# the Python that dnf runs on.
r_unix() {
    exec 4<&0
    if perl -MSocket -e 1 2>/dev/null; then
        exec perl -MSocket -e '
            ($relay, $marker, $path) = @ARGV;
            socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un($path))
                and open(STDIN, "<&S") and exec "/bin/sh", "-c", $relay, $marker;
            die "$!\n"' "$r_relay" "$@"
    fi
    for r_python in python3 /usr/libexec/platform-python; do
        command -v "$r_python" >/dev/null && exec "$r_python" -I -c '
import os, socket, sys
relay, marker, path = sys.argv[1:]
connection = socket.socket(socket.AF_UNIX)
try:
    connection.connect(path)
except OSError as error:
    sys.exit(error.strerror or str(error))
os.dup2(connection.fileno(), 0)
os.execv("/bin/sh", ["sh", "-c", relay, marker])' "$r_relay" "$@"
    done
    echo 'with no agent, a Unix socket needs Perl or Python on the node; install one, or supply an agent in REFIT_AGENT_DIR' >&2
}
