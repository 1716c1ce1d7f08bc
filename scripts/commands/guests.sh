# shellcheck shell=bash
# guests [NAME...]       Rebuild the committed WebAssembly guests in guest-modules/built

run_cargo build --locked --package topickeeper-guest-builder
builder=$(target_dir)/debug/topickeeper-guest-builder
use_tools wasm-rust
"$builder" "$@"
