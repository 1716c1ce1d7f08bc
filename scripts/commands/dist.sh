# shellcheck shell=bash
# dist [OPTION...]       Make a release archive and an OCI image [--binary FILE] [--out DIR] [--gzip LEVEL]

# shellcheck source=scripts/image.sh
source scripts/image.sh

binary='' out=dist level=9
while [[ $# -gt 0 ]]; do
  case $1:${2:-} in
    --binary:?*) binary=$2 ;;
    --out:?*) out=$2 ;;
    --gzip:[1-9]) level=$2 ;;
    *) misuse "dist takes --binary FILE, --out DIR and --gzip 1 to 9" ;;
  esac
  shift 2
done
[[ $(uname -s) == Linux ]] || die "the image is for Linux, so build it there, or with deploy/Containerfile"
[[ -z $binary || -x $binary ]] || misuse "$binary is not a program"
need cargo "to gather the licence notices"
need python3 "to gather the licence notices"

size_limit=
if [[ -z $binary ]]; then
  need_toolchain
  say "Building the release binary"
  # As `./dev bench` builds it, so that the two share a build and the figures are this binary's.
  run_cargo build --locked --release --workspace --bin topickeeper
  binary=$(target_dir)/release/topickeeper
  size_limit=70000000
fi

version=$("$binary" --version | cut -d' ' -f2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
umask 022

name=topickeeper-$version-$(uname -m)-linux
mkdir "$work/$name"
install -s "$binary" "$work/$name/topickeeper"
cp -R LICENSE README.md CONTRIBUTING.md crds deploy docs examples "$work/$name"
notices >"$work/$name/THIRD-PARTY.txt"
say "Writing $out/$name.tar.gz"
pack "$work" "$name" | gzip --no-name "-$level" >"$out/$name.tar.gz"

roots=$(tool ca-certificates)
make_root "$work/root" "$work/$name/topickeeper" "$roots/ssl/cacert.pem"
size=$(du --summarize --bytes "$work/root" | cut -f1)
say "Writing $out/$name.oci.tar (localhost/topickeeper:$version, $((size / 1000000)) MB unpacked)"
[[ -z $size_limit || $size -lt $size_limit ]] || die "the image has outgrown its limit of 70 MB"
make_image "$work/root" "$work/image" localhost/topickeeper "$version" "$level"
pack "$work/image" blobs index.json manifest.json oci-layout >"$out/$name.oci.tar"

(cd "$out" && sha256sum "$name.tar.gz" "$name.oci.tar" >SHA256SUMS)
