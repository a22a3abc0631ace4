#!/bin/sh
echo "$# $1"
echo problem >&2
exit 3
