# shellcheck shell=bash
# demo [--once]          Run the operator on examples/, with a real API server and Kafka

[[ $# -eq 0 || $* == --once ]] || misuse "demo takes only --once"
build_with_tools "etcd kubernetes kubectl kafka" --bins
exec "$(target_dir)/debug/demo" "$@"
