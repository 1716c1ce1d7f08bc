# shellcheck shell=bash
# What every command of ./dev shares: messages, the cache, and cargo.

CACHE=${TOPICKEEPER_DEV_CACHE:-$ROOT/.cache}
[[ $CACHE == /* ]] || CACHE=$ROOT/$CACHE
export TOPICKEEPER_DEV_CACHE=$CACHE

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

misuse() {
  printf 'error: %s\n' "$*" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }

# need PROGRAM WHY
need() { have "$1" || die "$1 is not on the PATH. It is needed $2."; }

need_toolchain() {
  need cargo "to build topickeeper (Rust 1.95 or later)"
  need cc "to build librdkafka and OpenSSL"
  need c++ "to build librdkafka"
  need make "to build librdkafka and OpenSSL"
  need perl "to configure OpenSSL"
}

# Cargo passes its own path on in CARGO, so scripts that it starts use the same toolchain.
run_cargo() { command "${CARGO:-cargo}" "$@"; }

# Prints the directory that cargo builds into.
target_dir() {
  run_cargo metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# build_with_tools "TOOL..." CARGO_BUILD_ARGUMENT...
# Downloads wait on the network and the build on the CPU, so they run side by side. Building the
# whole workspace gives dependencies one set of features, so that none is compiled twice.
build_with_tools() {
  local tools fetching built=0
  read -ra tools <<<"$1"
  shift
  need_toolchain
  "$ROOT/dev" tools "${tools[@]}" >/dev/null &
  fetching=$!
  say "Building (the first time, this takes about a quarter of an hour on two cores)"
  run_cargo build --locked --workspace "$@" || built=$?
  wait "$fetching" || die "could not fetch the tools"
  return "$built"
}
