# shellcheck shell=bash
# test [FILTER...]       Run the linters and every test, or just the Rust tests that match. `test node` tests on an emulated node

# The tools that tests use. One that is missing here is fetched late, by the test that needs it.
TEST_TOOLS="etcd kubernetes kafka helm helm3 lua kustomize promtool ca-certificates registry oras nodejs kubectl jq msk-signer"

# shellcheck source=scripts/playground.sh
source scripts/playground.sh

failed=()

# step TITLE COMMAND...: a failure is remembered, and the other steps still run.
step() {
  local title=$1 started=$SECONDS status
  shift
  say "$title"
  # Under `if` or `||`, bash would ignore failures inside the step.
  set +e
  (
    set -e
    "$@"
  )
  status=$?
  set -e
  say "$title took $((SECONDS - started)) s"
  [[ $status -eq 0 ]] || failed+=("$title")
}

# Tests mostly wait for servers, so more of them run at once than a small machine has cores.
rust_tests() {
  RUST_TEST_THREADS=${RUST_TEST_THREADS:-4} run_cargo test --locked --workspace --no-fail-fast -- "$@"
}

lint_shell() {
  use_tools shellcheck
  find dev .ci scripts -type f \( -name '*.sh' -o -perm -u+x \) -exec shellcheck --external-sources {} +
}

# It hands each step's script to shellcheck.
lint_workflows() {
  use_tools actionlint shellcheck
  actionlint .github/workflows/*.yaml
}

lint_python() {
  local rattler
  rattler=$(tool rattler)
  use_tools python-lint
  ruff format --no-cache --check scripts guest-modules/templates
  ruff check --no-cache --config 'src=["guest-modules/templates/python"]' scripts guest-modules/templates
  PYTHONPATH=$rattler mypy --strict --cache-dir "$CACHE/mypy" scripts
}

# The guests are a workspace of their own. Their bindings exist only for wasm, and their tests run natively.
check_guests() {
  cd guest-modules || return
  cargo fmt --all --check
  wasm_cargo clippy --locked --target wasm32-unknown-unknown --all-targets -- -D warnings
  cargo test --locked
}

if [[ ${1:-} == node ]]; then
  # shellcheck source=scripts/node/run.sh
  source scripts/node/run.sh
  test_on_node "${@:2}"
fi

if [[ $# -gt 0 ]]; then
  build_with_tools "$TEST_TOOLS" --all-targets
  rust_tests "$@"
  exit
fi

step "rustfmt" run_cargo fmt --all --check
build_with_tools "$TEST_TOOLS shellcheck actionlint python-lint cargo-deny" --all-targets
step "shellcheck" lint_shell
step "actionlint" lint_workflows
step "ruff and mypy" lint_python
step "licences" ./dev licences
step "clippy" run_cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
step "guest modules" check_guests
step "OLM bundle" ./dev validate-bundle
forget_fixtures
step "Rust tests" rust_tests
step "leak check" ./dev leak-check
step "playground build" build_playground
step "playground linters" lint_playground
step "playground in Chromium" test_playground

if [[ ${#failed[@]} -gt 0 ]]; then
  printf 'failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
say "Everything passed in $SECONDS s"
