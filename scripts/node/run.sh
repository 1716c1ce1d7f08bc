# shellcheck shell=bash
# `./dev test node`: fetches and builds all that it needs, and only then leaves the network.

# shellcheck source=scripts/image.sh
source scripts/image.sh
# shellcheck source=scripts/node/machine.sh
source scripts/node/machine.sh

# What the test upgrades from. Move it with each release.
PREVIOUS_RELEASE=fd8ea92

# Its own target directory, because cargo would take one tree's crates for the other's.
install_previous_release() {
  local dir=$1 source=$1/source
  mkdir -p "$source" &&
    git archive "$2" | tar --extract --directory "$source" &&
    CARGO_TARGET_DIR=$source/target "$source/dev" dist --gzip 1 &&
    mv "$source"/dist/*.oci.tar "$dir/image.tar" &&
    mv "$source/deploy/helm/topickeeper" "$dir/chart" &&
    mv "$source/guest-modules/built" "$dir/modules" &&
    rm -rf "$source"
}

test_on_node() {
  local image='' flags=() machine previous out program
  while [[ $# -gt 0 ]]; do
    case $1:${2:-} in
      --image:?*) image=$2 && shift ;;
      --skip:?*) flags+=(--skip "$2") && shift ;;
      --hold:*) flags+=(--hold) ;;
      *) misuse "test node takes --image FILE, --skip WORD and --hold" ;;
    esac
    shift
  done
  [[ -z $image || -f $image ]] || misuse "$image is not a file"
  [[ $(uname -sm) == "Linux x86_64" && $EUID -eq 0 ]] ||
    die "this needs root on Linux for x86-64, to make the machine's disk and its network"
  for program in qemu-system-x86_64 mmdebstrap mkfs.ext4 ip unshare; do
    need "$program" "for the emulated node: apt-get install qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs iproute2"
  done

  machine=$(node_machine)
  previous=$(fetch_once previous-release "$PREVIOUS_RELEASE" install_previous_release)
  build_with_tools "etcd kubernetes kafka java helm kubectl" --bin topickeeper --bin on-node
  if [[ -z $image ]]; then
    out=$(target_dir)/node-dist
    rm -rf "$out"
    ./dev dist --gzip 1 --out "$out"
    image=$(echo "$out"/*.oci.tar)
  fi
  # Kafka keeps a file open for each topic.
  ulimit -n "$(ulimit -H -n)"
  exec unshare --net "$(target_dir)/debug/on-node" --machine "$machine" --previous "$previous" --image "$image" "${flags[@]}"
}
