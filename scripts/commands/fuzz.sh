# shellcheck shell=bash
# fuzz [TARGET...]       Fuzz the parsers, each for a minute or for --seconds N

seconds=60
targets=()
known=$(cd fuzz/corpus && echo *)
while [[ $# -gt 0 ]]; do
  if [[ $1 == --seconds ]]; then
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || misuse "--seconds takes a whole number above 0"
    seconds=$2
    shift
  elif [[ $1 =~ ^[a-z]+$ && -d fuzz/corpus/$1 ]]; then
    targets+=("$1")
  else
    misuse "there is no fuzz target '$1'; the targets are: $known"
  fi
  shift
done
[[ ${#targets[@]} -gt 0 ]] || read -ra targets <<<"$known"

need_toolchain
say "Building with coverage"
RUSTC_WORKSPACE_WRAPPER=$ROOT/scripts/instrument.sh \
  run_cargo build --locked --workspace --bin topickeeper-fuzz --features topickeeper-fuzz/engine
built=$(target_dir)

status=0
for target in "${targets[@]}"; do
  # What a run learns is kept there, and the next run goes on from it.
  work=$built/fuzz/$target
  mkdir -p "$work/corpus"
  say "Fuzzing $target for $seconds s"
  if RUST_BACKTRACE=0 FUZZ_TARGET=$target "$built/debug/topickeeper-fuzz" -max_total_time="$seconds" \
    -max_len=2048 -dict=fuzz/tokens.dict -timeout=120 -print_funcs=0 -exact_artifact_path="$work/failure" \
    "$work/corpus" "fuzz/corpus/$target" >"$work/log" 2>&1; then
    echo "$target: $(grep -a '^Done' "$work/log")"
  else
    grep -av '^#[0-9]' "$work/log" | tail -n 60 >&2
    echo "$target: FAILED. Copy $work/failure into fuzz/corpus/$target/ to make it a test."
    status=1
  fi
done
exit "$status"
