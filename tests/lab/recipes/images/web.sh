#!/bin/sh
# The test workload: answers with its pod's name on port 80, and is ready while 8080 answers.
set -e

# Stops being ready at once, so that a Service with no other pod refuses its clients,
# but goes on answering until the requests have stopped coming.
shut_down() {
    kill "$readiness"
    seen=
    until [ "$seen" = "$(stat -c %s /requests)" ]; do
        seen=$(stat -c %s /requests)
        sleep 2
    done
    exit 0
}

mkdir -p /www
hostname >/www/index.html
httpd -f -v -p 80 -h /www 2>/requests &
httpd -f -p 8080 -h /www &
readiness=$!
trap shut_down TERM
wait
