# shellcheck shell=bash
# The disk of the emulated machine, and the image of its own pods.

# Bookworm's kcat cannot log in to Kafka 4 with SCRAM.
NODE_SUITE=trixie
NODE_PACKAGES=containerd,runc,containernetworking-plugins,iptables,iproute2,kmod,udev,mount,dnsmasq-base,busybox-static,kcat,linux-image-cloud-amd64

# Prints a folder with root.img, vmlinuz, initrd.img and tools.tar.
node_machine() {
  fetch_once node-machine "$NODE_SUITE $NODE_PACKAGES $(cat scripts/node/init.sh)" install_node_machine
}

install_node_machine() {
  local dir=$1 root=$1/root
  mkdir -p "$dir" &&
    mmdebstrap --variant=apt --include="$NODE_PACKAGES" "$NODE_SUITE" "$root" &&
    install scripts/node/init.sh "$root/init" &&
    cp --dereference "$root/vmlinuz" "$root/initrd.img" "$dir" &&
    make_tools_image "$root" "$dir" &&
    mkfs.ext4 -q -d "$root" "$dir/root.img" 4G &&
    rm -rf --one-file-system "$root"
}

# make_tools_image ROOT DIR: busybox and kcat. It sleeps, so it also serves as every pod's sandbox.
make_tools_image() {
  local root=$1 work=$2/tools file
  for file in /usr/bin/busybox /usr/bin/kcat $(chroot "$root" ldd /usr/bin/kcat | grep -o '/[^ ]*'); do
    install -D "$root$(chroot "$root" realpath "$file")" "$work/root$file" || return
  done
  make_image "$work/root" "$work/image" localhost/tools 1 1 '["/usr/bin/busybox", "sleep", "2147483647"]' &&
    pack "$work/image" . >"$2/tools.tar" &&
    rm -r "$work"
}
