# shellcheck shell=bash
# leak-check             Run the Kafka client's tests under valgrind

[[ $# -eq 0 ]] || misuse "leak-check takes no arguments"
build_with_tools "kafka valgrind" --bins --test e2e
use_tools valgrind
# Threads that are alive at the end have memory that valgrind calls "possibly" lost. One of
# them may also hold a lock that libc's own clean-up would wait on for ever.
export VALGRIND_OPTS="--error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite
  --show-leak-kinds=definite --num-callers=30 --fair-sched=try --child-silent-after-fork=yes
  --run-libc-freeres=no"
# A list, since a path may hold spaces.
runner="'valgrind', '--suppressions=$ROOT/scripts/valgrind.supp'"
if ! valgrind --quiet true 2>/dev/null; then
  runner+=", '--extra-debuginfo-path=$(tool libc-symbols)'"
fi
RUST_TEST_THREADS=${RUST_TEST_THREADS:-4} run_cargo test --locked --workspace --test e2e \
  --config "target.'cfg(unix)'.runner = [$runner]" -- kafka_client::
