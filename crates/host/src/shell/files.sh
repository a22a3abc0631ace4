# shellcheck shell=sh
# The file requests of the shell fallback. Each call runs in a subshell, and no path begins with a dash.
# Fields end in NUL. An empty argument stands for "leave alone".

r_fail() {
    echo "$1" >&2
    exit 1
}

# FOLDER
r_session() {
    printf '%s\0' "$1"
    for r_field in 'id -u' 'id -g' umask pwd 'uname -s' 'uname -n' 'uname -r' 'uname -v' 'uname -m' \
        'cat /proc/sys/kernel/random/boot_id'; do
        printf '%s\0' "$($r_field)"
    done
    cat /proc/self/environ || env | tr '\n' '\0'
}

# PATH -L|'' HASHER|'': four fields, or none if nothing is there.
r_inspect() {
    if ! r_stat=$(stat ${2:+"$2"} -c '%f|%u|%g|%s|%i|%d|%t|%T|%h|%b|%o|%X|%x|%Y|%y|%Z|%z|%U|%G' "$1" 2>&1); then
        case $r_stat in *'No such file'* | *'Not a directory'*) return 0 ;; esac
        echo "$r_stat" >&2
        return 1
    fi
    printf '%s\0' "$r_stat"
    [ -r "$1" ] && printf r
    [ -w "$1" ] && printf w
    [ -x "$1" ] && printf x
    printf '\0'
    [ -z "$2" ] && [ -L "$1" ] && readlink "$1"
    printf '\0'
    if [ -n "$3" ] && [ -f "$1" ] && [ -r "$1" ] && { [ -n "$2" ] || [ ! -L "$1" ]; }; then
        "$3" <"$1" || return
    fi
    printf '\0'
}

# FOLDER -L|'' HASHER|'': each entry's name, then its four fields.
r_list() {
    ls "$1/" >/dev/null || return
    for r_entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if [ -e "$r_entry" ]; then
            r_follow=$2
        elif [ -L "$r_entry" ]; then
            r_follow=
        else
            continue
        fi
        printf '%s\0' "${r_entry##*/}"
        r_inspect "$r_entry" "$r_follow" "$3" || return
    done
}

r_existing() {
    for r_entry; do
        case $r_entry in . | .. | */. | */..) continue ;; esac
        if [ -e "$r_entry" ] || [ -L "$r_entry" ]; then
            printf '%s\0' "$r_entry"
        fi
    done
}

# PATH OFFSET LIMIT
r_read() {
    [ -d "$1" ] && r_fail 'Is a directory'
    if [ "$2" = 0 ]; then
        head -c "$3" "$1"
    else
        tail -c "+$(($2 + 1))" <"$1" | head -c "$3" && [ -r "$1" ]
    fi
}

r_real_path() {
    readlink -m "$1" 2>/dev/null && return
    r_rest=
    until r_real=$(readlink -f "$1"); do
        [ "${1%/*}" = "$1" ] && r_fail 'No such file or directory'
        r_rest=/${1##*/}$r_rest
        set -- "${1%/*}"
    done
    printf '%s\n' "$r_real$r_rest"
}

# DATABASE KEY: lines among which the entry is, if there is one.
r_lookup() {
    cat "/etc/$1"
    getent "$1" "$2" 2>/dev/null || true
}

# PATH -h|'' OWNER MODE ACCESSED MODIFIED
r_set() {
    [ -e "$1" ] || [ -L "$1" ] || r_fail 'No such file or directory'
    [ -z "$3" ] || chown ${2:+"$2"} "$3" "$1" || return
    [ -z "$4" ] || { [ -n "$2" ] && [ -L "$1" ]; } || chmod "$4" "$1" || return
    r_touch "$1" "$2" -a "$5" && r_touch "$1" "$2" -m "$6"
}

# BusyBox takes no fraction of a second.
r_touch() {
    [ -z "$4" ] || touch ${2:+"$2"} "$3" -d "@$4" "$1" 2>/dev/null || touch ${2:+"$2"} "$3" -d "@${4%.*}" "$1"
}

r_create() (
    umask 077
    set -C
    true >"$1" || exit
    cat >>"$1" || r_abandon "$1"
)

r_abandon() {
    rm -f "$1"
    exit 1
}

# PATH BLOCK_SIZE BLOCKS
r_write_at() {
    [ -f "$1" ] || r_fail 'No such file or directory'
    dd of="$1" bs="$2" seek="$3" conv=notrunc
}

# Unlike mv, it never moves into a folder. Older BusyBox has no -T.
r_rename() {
    if [ ! -d "$2" ]; then
        mv -f "$1" "$2"
    elif [ -L "$2" ]; then
        mv -fT "$1" "$2" 2>/dev/null || { rm -f "$2" && mv "$1" "$2"; }
    elif [ -d "$1" ] && [ ! -L "$1" ]; then
        rmdir "$2" && mv "$1" "$2"
    else
        echo 'Is a directory' >&2
        false
    fi
}

# PATH OWNER MODE ACCESSED MODIFIED: the folders that were made.
r_make_directory() (
    [ -d "$1" ] && exit
    r_parent=$(dirname "$1")
    [ "$r_parent" = "$1" ] || r_make_directory "$r_parent" "$2" "$3" "$4" "$5" || exit
    [ -d "$1" ] && exit
    # Another session may be making it too.
    mkdir ${3:+-m 700} "$1" || { [ -d "$1" ]; exit; }
    r_set "$1" '' "$2" "$3" "$4" "$5" && printf '%s\0' "$1"
)

# PATH -r|''
r_remove() {
    if [ -d "$1" ] && [ ! -L "$1" ] && [ -z "$2" ]; then
        rmdir "$1"
    else
        rm -f ${2:+"$2"} "$1"
    fi
}
