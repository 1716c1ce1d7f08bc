# shellcheck shell=bash
# bench [OPTION...]      Measure the release binary beside a bare client; --help lists the options

[[ $(uname -s) == Linux ]] || die "the benchmark reads /proc, so it needs Linux"
export TOPICKEEPER_TEST_ETCD=${TOPICKEEPER_TEST_ETCD:-current-etcd}
build_with_tools "etcd kubernetes kafka" --release --bin topickeeper --bin bench
# Kafka keeps a file open for each topic.
ulimit -n "$(ulimit -H -n)"
exec "$(target_dir)/release/bench" "$@"
