#!/bin/sh
# kubeadm's health-check Job runs the pause image with -v and expects it to end.
[ "$1" = -v ] && exit 0
trap 'exit 0' INT TERM
sleep infinity &
wait
