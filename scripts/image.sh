# shellcheck shell=bash
# Builds the operator's image with tar alone. deploy/Containerfile shares make_root.

# pack DIR NAME...: a tar stream that depends on nothing but the files' contents and modes.
pack() {
  tar --create --directory "$1" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "${@:2}"
}

# The licences of what the binary holds, its embedded guests included.
notices() { python3 scripts/notices.py host/cli/Cargo.toml guest-modules/Cargo.toml; }

# make_root DIR BINARY CA_BUNDLE: the binary, the libraries that it loads, and no shell.
make_root() {
  local root=$1 library libc
  install -D "$2" "$root/usr/local/bin/topickeeper"
  install -D -m 644 "$3" "$root/etc/ssl/certs/ca-certificates.crt"
  install -D -m 644 LICENSE "$root/licenses/LICENSE"
  notices >"$root/licenses/THIRD-PARTY.txt"
  cat >"$root/licenses/SYSTEM.txt" <<TEXT
The shared libraries are unchanged copies of those of the system that built this image:
$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release), $(getconf GNU_LIBC_VERSION). Their sources come with that system.
glibc is under LGPL-2.1-or-later, and GCC's libraries under GPL-3.0-or-later WITH GCC-exception-3.1.
The CA certificates are Mozilla's, under MPL-2.0.
TEXT
  install -d -m 1777 "$root/tmp"
  for library in $(ldd "$2" | grep -o '/[^ ]*'); do
    install -D "$library" "$root$library"
    [[ $library != */libc.so.6 ]] || libc=$(dirname "$library")
  done
  # Before 2.34, glibc loads its resolvers at run time.
  for library in "${libc:-/nonexistent}"/{libnss_dns.so.2,libnss_files.so.2,libresolv.so.2}; do
    [[ ! -e $library ]] || install -D "$library" "$root$library"
  done
  echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
  # Strimzi's image runs as this user, and its volumes are set up to match.
  echo 'topickeeper:x:1001:0::/tmp:/sbin/nologin' >"$root/etc/passwd"
}

# add_blob LAYOUT FILE MEDIA_TYPE: moves the file into the layout, and prints its descriptor's fields.
add_blob() {
  local digest
  digest=$(sha256sum <"$2" | cut -d' ' -f1)
  printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %s' "$3" "$digest" "$(wc -c <"$2")"
  mv "$2" "$1/blobs/sha256/$digest"
}

# make_image ROOT LAYOUT REPOSITORY TAG GZIP_LEVEL [ENTRYPOINT_JSON]: an OCI image layout that `docker load` reads too.
make_image() {
  local root=$1 layout=$2 reference=$3:$4 entrypoint=${6:-'["/usr/local/bin/topickeeper"]'} architecture unpacked layer config manifest
  case $(uname -m) in
    x86_64) architecture=amd64 ;;
    aarch64) architecture=arm64 ;;
    *) architecture=$(uname -m) ;;
  esac
  mkdir -p "$layout/blobs/sha256"
  pack "$root" . >"$layout/layer"
  unpacked=$(sha256sum <"$layout/layer" | cut -d' ' -f1)
  gzip --no-name "-$5" "$layout/layer"
  layer=$(add_blob "$layout" "$layout/layer.gz" layer.v1.tar+gzip)

  cat >"$layout/config" <<JSON
{
  "architecture": "$architecture",
  "os": "linux",
  "config": {
    "User": "1001",
    "Entrypoint": $entrypoint,
    "Env": ["PATH=/usr/local/bin", "HOME=/tmp", "SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt"],
    "ExposedPorts": {"8080/tcp": {}},
    "Labels": {"org.opencontainers.image.title": "topickeeper", "org.opencontainers.image.version": "$4"}
  },
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$unpacked"]}
}
JSON
  config=$(add_blob "$layout" "$layout/config" config.v1+json)

  cat >"$layout/manifest" <<JSON
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": {$config}, "layers": [{$layer}]}
JSON
  manifest=$(add_blob "$layout" "$layout/manifest" manifest.v1+json)

  echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
  cat >"$layout/index.json" <<JSON
{"schemaVersion": 2, "manifests": [{$manifest,
  "annotations": {"io.containerd.image.name": "$reference", "org.opencontainers.image.ref.name": "$4"}}]}
JSON
  cat >"$layout/manifest.json" <<JSON
[{"Config": "$(blob_path "$config")", "RepoTags": ["$reference"], "Layers": ["$(blob_path "$layer")"]}]
JSON
}

blob_path() { echo "blobs/sha256/$(grep -oE '[0-9a-f]{64}' <<<"$1")"; }
