# shellcheck shell=bash
# soak [OPTION...]       Run the operator through faults, with --seed N and for --minutes M

build_with_tools "etcd kubernetes kafka" --bins
exec "$(target_dir)/debug/soak" "$@"
