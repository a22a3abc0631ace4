#!/bin/sh
# etcd 3.4 in place of 3.5 and 3.6: it has older names for some flags, and only /health to probe.
set -e
metrics=http://127.0.0.1:2382

if [ "$1" = answer-probe ]; then
    # The request ends at a line that holds only a carriage return.
    while read -r header && [ ${#header} -gt 1 ]; do :; done
    status='200 OK'
    wget -q -O /dev/null $metrics/health || status='503 Service Unavailable'
    printf 'HTTP/1.0 %s\r\nContent-Length: 0\r\n\r\n' "$status"
    exit
fi

for flag; do
    shift
    case $flag in
    --feature-gates=InitialCorruptCheck=true) flag=--experimental-initial-corrupt-check=true ;;
    --watch-progress-notify-interval=*) flag=--experimental-${flag#--} ;;
    --listen-metrics-urls=*) flag=--listen-metrics-urls=$metrics ;;
    esac
    set -- "$@" "$flag"
done

nc -ll -p 2381 -e "$0" answer-probe &
exec /opt/etcd "$@"
