#!/usr/bin/env bash
# Cargo runs this in place of rustc for our own crates, and for no dependency. So stable Rust
# fuzzes with coverage, and wasmtime, kube and OpenSSL are not built a second time.
set -euo pipefail

coverage=(
  -Cpasses=sancov-module
  -Cllvm-args=-sanitizer-coverage-level=3
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters
  -Cllvm-args=-sanitizer-coverage-pc-table
  -Cllvm-args=-sanitizer-coverage-trace-compares
)
case ${CARGO_CRATE_NAME:-} in
  # The YAML parser is generic, so it is compiled here too.
  topickeeper_yaml) exec "$@" "${coverage[@]}" -Copt-level=1 -Cdebug-assertions=on ;;
  topickeeper_convert | topickeeper_core | topickeeper_inspect | topickeeper_webhook) exec "$@" "${coverage[@]}" ;;
  *) exec "$@" ;;
esac
