#!/bin/sh
case "$1" in
--list) echo '{"g": {"hosts": ["a", "b"]}, "all": {"vars": {"top": true}}}' ;;
--host) echo "{\"me\": \"$2\"}" ;;
esac
