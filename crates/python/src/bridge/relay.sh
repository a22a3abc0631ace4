#!/bin/sh
# The host's end of a session that a connection plugin carries. refit_relay.py puts it in a private
# folder, after lines that set r_session and r_mark, and runs it with the name of one function.
#
# The session reads the FIFO `in` and writes to the FIFO `out`. What it prints as errors, and its
# exit code, are mixed into `out` as records, which are short enough to be written in one piece.
# A keeper holds both FIFOs open between the plugin's commands, and takes orders from a third.
# shellcheck disable=SC2094,SC2154

r_folder=${0%/*}

record() {
  printf '%s%s%s;' "$r_mark" "$1" "$2"
}

# These two open descriptor 9 without waiting for the other end, which may have gone.
open_to_read() {
  [ -p "$r_folder/$1" ] || exit
  exec 8<>"$r_folder/$1" 9<"$r_folder/$1" 8>&-
}

open_to_write() {
  [ -p "$r_folder/$1" ] || exit
  exec 8<>"$r_folder/$1" 9>"$r_folder/$1" 8>&-
}

tell_keeper() {
  (open_to_write orders && echo "$1" >&9)
}

tick() {
  exec 5>&- 6<&-
  trap 'kill $! 2>/dev/null; wait; exit' TERM
  while sleep 2 & wait $!; do echo tick >&3 || exit; done
}

# Stays until it is told to end, its folder has gone, or refit has not been heard for two minutes.
keep() {
  exec 4<&- 7>&-
  tick &
  r_ticks=0
  while [ $r_ticks -lt 60 ] && [ -p "$r_folder/orders" ] && read -r r_order <&3; do
    case $r_order in
      tick) r_ticks=$((r_ticks + 1)) ;;
      stay) r_ticks=0 ;;
      *) break ;;
    esac
  done
  kill $!
  wait
  rm -rf "$r_folder"
}

pass_on_errors() {
  while r_text=$(dd bs=256 count=1 2>/dev/null | base64 | tr -d '\n') && [ "$r_text" ]; do
    record e "$r_text" >&7
  done
}

open_fifos() {
  for r_name in in out orders; do
    [ -p "$r_folder/$r_name" ] || mkfifo "$r_folder/$r_name" || exit
  done
  exec 3<>"$r_folder/in" 4<"$r_folder/in" 5>"$r_folder/in" \
    3<>"$r_folder/out" 6<"$r_folder/out" 7>"$r_folder/out" 3<>"$r_folder/orders"
}

serve() {
  keep &
  exec 3>&- 5>&- 6<&-
  r_code=$({ {
    /bin/sh -c "$r_session" <&4 2>&1 >&7 4<&- 7>&- 8>&-
    echo $? >&8
  } | pass_on_errors; } 8>&1)
  record x "$r_code" >&7
  exec 4<&- 7>&-
  wait
}

detach() {
  open_fifos
  if setsid -f true 2>/dev/null; then
    setsid -f /bin/sh "$0" serve </dev/null >/dev/null 2>&1
  else
    trap '' HUP
    $(command -v setsid) /bin/sh "$0" serve </dev/null >/dev/null 2>&1 &
  fi
}

# For a plugin that ends all that a command leaves behind.
hold() {
  open_fifos
  serve </dev/null >/dev/null 2>&1
}

# Also makes a `receive` return, since some plugins limit the time that a command may take.
stay() {
  tell_keeper stay && open_to_write out && record t '' >&9
}

send() {
  tell_keeper stay && open_to_write in && base64 -d >&9
}

# Waits for output. Where dd can read without waiting, it also takes what follows at once.
receive() {
  open_to_read out
  {
    dd bs=1048576 count=1 <&9
    r_reads=0
    while [ $((r_reads += 1)) -le 64 ] && [ -p "$r_folder/out" ]; do
      dd if="$r_folder/out" iflag=nonblock bs=1048576 count=1 || break
    done
  } 2>/dev/null | base64
}

# Returns when the session has ended.
finish() {
  (open_to_read out && tell_keeper end && cat <&9 >/dev/null)
  rm -rf "$r_folder"
}

"$1"
