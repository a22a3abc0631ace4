#!/bin/sh
# shellcheck disable=SC1090,SC2154
sleep 0.2
. "$1"
echo "{\"changed\": false, \"detail\": \"$word\"}"
echo afterthought
