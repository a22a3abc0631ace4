#!/bin/sh
echo "$1" | tee -a "$1"
