#!/bin/sh
# The emulated machine's first process. The test does all else, through the shell that this offers.
set -eu
export PATH=/usr/sbin:/usr/bin
mount --make-rshared /
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -o ro /dev/vdb /mnt
modprobe -a virtio_net overlay br_netfilter
ip link set lo up
ip link set eth0 up
# The kernel hands `address=...` on from its command line.
ip address add "${address:?}" dev eth0
# Not by exec: a shell that stays collects the orphans.
busybox nc -ll -p 2222 -e /bin/sh
