# shellcheck shell=sh
# How the shell fallback stages a file and puts it in place. It follows the agent's files/replace.rs, inherit.rs and
# staged.rs. The caller sets these variables from the fields of a Replacement.
: "${r_expected=}" "${r_patience=2}" "${r_source=}" "${r_through_link=}" "${r_unsafe_writes=}"

# FOLDER: has this session's staged files removed when it ends, and removes those of dead sessions.
r_begin_session() {
    r_lists=$1/staged/$(uname -n)
    r_staged_list=$r_lists.$$
    [ -d "$1/staged" ] || mkdir -m 700 "$1/staged"
    for r_entry in "$r_lists".*; do
        case ${r_entry#"$r_lists".} in *[!0-9]*) continue ;; esac
        if [ "$r_entry" = "$r_staged_list" ] || { [ -e /proc/self/root ] && [ ! -e "/proc/${r_entry##*.}/root" ]; }; then
            r_remove_listed "$r_entry"
        fi
    done
    trap 'r_remove_listed "$r_staged_list"' EXIT
    trap exit HUP INT PIPE TERM
} 2>/dev/null

# An entry that a full disk cut short may name some other file.
r_remove_listed() {
    [ -f "$1" ] || return 0
    # shellcheck disable=SC2016
    xargs -0 sh -c 'for f; do case ${f##*/} in .refit-*) [ -e "$f" ] || [ -L "$f" ] && rm -f "$f" ;; esac; done' sh <"$1"
    rm -f "$1"
} >/dev/null 2>&1

# A full home folder must not stop a write elsewhere.
r_note_staged() {
    printf '%s\0' "$1" >>"$r_staged_list" || true
} 2>/dev/null

# STAGED SIZE. The input ends early if the connection is lost.
r_stage() {
    r_note_staged "$1"
    r_create "$1" || return
    [ "$(wc -c <"$1")" -eq "$2" ] || r_abandon "$1"
}

r_outdated() {
    r_fail outdated
}

# PATH COMMAND...: runs the command under the file's lock, if the file is as expected.
r_if_expected() {
    r_path=$1
    shift
    if [ "$r_expected" = absent ]; then
        [ ! -e "$r_path" ] || r_outdated
        "$@"
    elif [ ! -f "$r_path" ] || [ ! -r "$r_path" ]; then
        [ -z "$r_expected" ] || r_outdated
        "$@"
    else
        (r_when_locked "$@") 9<"$r_path" && return
        [ -z "$r_expected" ] || [ -e "$r_path" ] || r_outdated
        return 1
    fi
}

r_when_locked() {
    r_identity=$(stat -L -c %d-%i /proc/self/fd/9 2>/dev/null || stat -L -c %d-%i "$r_path")
    r_lock "$r_identity" "$r_patience" || [ -z "$r_expected" ] || r_fail locked
    if [ -n "$r_expected" ]; then
        [ "$(stat -L -c %d-%i "$r_path")" = "$r_identity" ] || r_outdated
        r_sum=$(sha1sum <&9) || exit
        [ "${r_sum%% *}" = "$r_expected" ] || r_outdated
    fi
    "$@"
    # Without this, a shell may end with the command and skip its traps.
    exit
}

# STAGED PATH NEW_MODE OWNER MODE ACCESSED MODIFIED
r_commit() {
    [ -f "$1" ] || r_fail 'No such file or directory'
    (r_if_expected "$2" r_put "$@") || r_abandon "$1"
    [ ! -e "$1" ] || rm -f "$1"
}

r_put() {
    if [ -n "$r_unsafe_writes" ] && [ "$(stat -L -c %d-%i "${1%/*}/")" != "$(stat -L -c %d-%i "$(dirname "$2")")" ]; then
        cat "$1" >"$2"
        return
    fi
    r_old=
    [ -f "$2" ] && { [ -n "$r_through_link" ] || [ ! -L "$2" ]; } && r_old=$2
    r_inherit "$1" "$3" "$4" "$5" && r_set "$1" '' '' "$r_mode" "$6" "$7" || return
    if [ "$r_expected" = absent ]; then
        # A file that is absent has no lock, but unlike a rename, a hard link replaces nothing.
        ln "$1" "$2" 2>/dev/null && return
        [ ! -e "$2" ] || r_outdated
    fi
    r_rename "$1" "$2" || { [ -n "$r_unsafe_writes" ] && [ -n "$r_old" ] && cat "$1" >"$2"; }
}

# STAGED NEW_MODE OWNER MODE: gives it what it takes from $r_old and $r_source, and sets r_mode to the mode to end with.
r_inherit() {
    r_mode=${4:-$2}
    r_owner=
    # Setting an extended attribute takes write access, which a validation may have taken away.
    [ -w "$1" ] || chmod 600 "$1"
    if [ -n "$r_old" ]; then
        r_stat=$(stat -L -c '0%a %u:%g' "$r_old") || return
        r_owner=${r_stat#* }
        # As far as the account may. It comes first, because it clears capabilities.
        chown "$r_owner" "$1" 2>/dev/null || chgrp "${r_owner#*:}" "$1" 2>/dev/null
        r_copy_extended "$r_old" "$1" "${r_keeps_label-1}" || return
    fi
    [ -z "$3" ] || chown "$3" "$1" || return
    [ -z "$r_source" ] || r_copy_extended "$r_source" "$1" '' || return
    r_group_rights=
    [ -z "$r_old" ] || [ -n "$4" ] || r_keep_mode "$1" "${r_stat% *}" "$3"
    # ls marks a file that has an ACL with a plus.
    r_acls=
    [ -z "$r_old" ] || r_acls=$(ls -ldLq "$r_old" "$1")
    [ -n "$r_old" ] || [ -z "$r_source" ] || r_acls=$(ls -ldLq "$r_source")
    case $r_acls in
    ??????????+* | *'
'??????????+*) r_copy_acl "${r_old:-$r_source}" "$1" ;;
    *) r_narrow_group ;;
    esac
}

# STAGED OLD_MODE OWNER: the old mode, less what it would give to an owner or group that did not have it.
r_keep_mode() {
    r_bits=$(($2))
    [ -L "$r_old" ] && r_bits=$((r_bits & ~2))
    r_now=$(stat -c %u:%g "$1")
    [ "$r_now" = "$r_owner" ] || r_bits=$((r_bits & ~(r_bits & 010 ? 06000 : 04000)))
    case $3 in
    *:*) ;;
    *) [ "${r_now#*:}" = "${r_owner#*:}" ] || r_group_rights=$((r_bits & r_bits >> 3 & 7)) ;;
    esac
    r_mode=$(printf %o "$r_bits")
}

r_narrow_group() {
    [ -z "$r_group_rights" ] || r_mode=$(printf %o $((r_bits & ~070 | r_group_rights << 3)))
}

# FROM TO WITH_LABEL|''. BusyBox has no tool that can. The file system may have no place for them, and some take a privilege.
r_copy_extended() {
    r_label=
    [ -z "$3" ] && [ -e /sys/fs/selinux/enforce ] && r_label=$(stat -c %C "$2")
    if ! r_said=$(cp --attributes-only --preserve=xattr "$1" "$2" 2>&1); then
        case $r_said in *'No space left on device' | *'quota exceeded' | *'Input/output error') r_fail "$r_said" ;; esac
    fi
    if [ -n "$r_label" ]; then
        chcon "$r_label" "$2" 2>/dev/null
    elif [ -e /sys/fs/selinux/enforce ]; then
        chcon --reference="$1" "$2" 2>/dev/null
    fi
    return 0
}

# FROM STAGED. cp copies an ACL only with the mode, so it goes through an empty file, which gets the final mode first.
r_copy_acl() {
    r_carrier=$2.acl
    r_note_staged "$r_carrier"
    r_create "$r_carrier" </dev/null || return
    cp --attributes-only --preserve=mode "$1" "$r_carrier" || r_abandon "$r_carrier"
    case $r_group_rights$(ls -ld "$r_carrier") in
    [0-7]??????????+*) setfacl -n -m "g::$r_group_rights" "$r_carrier" 2>/dev/null || r_narrow_group ;;
    *) r_narrow_group ;;
    esac
    { chmod "$r_mode" "$r_carrier" && cp --attributes-only --preserve=mode "$r_carrier" "$2"; } || r_abandon "$r_carrier"
    rm -f "$r_carrier"
}

# FROM STAGED PATH OWNER MODE ACCESSED MODIFIED
r_copy() {
    r_note_staged "$2"
    r_create "$2" <"$1" || return
    if [ -f "$3" ] && [ ! -L "$3" ]; then
        r_commit "$2" "$3" '' "$4" "$5" "$6" "$7"
        return
    fi
    # An SELinux label goes with the folder.
    [ "${1%/*}" = "${3%/*}" ] || r_keeps_label=
    r_old=$1
    (touch -r "$1" "$2" && r_inherit "$2" '' "$4" "$5" && r_set "$2" '' '' "$r_mode" "$6" "$7" && r_rename "$2" "$3") ||
        r_abandon "$2"
}

# TARGET STAGED PATH -s|''
r_link() {
    r_note_staged "$2"
    ln ${4:+"$4"} -- "$1" "$2" || return
    { [ -z "$4" ] && [ ! -L "$3" ] && [ "$(stat -c %d:%i "$2")" = "$(stat -c %d:%i "$3" 2>/dev/null)" ]; } ||
        r_rename "$2" "$3" || r_abandon "$2"
    rm -f "$2"
}
