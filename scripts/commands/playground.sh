# shellcheck shell=bash
# playground [ACTION]    Serve the playground on loopback; `build` only builds it, `test` tests it in Chromium

# shellcheck source=scripts/playground.sh
source scripts/playground.sh

case ${1:-serve} in
  serve)
    build_playground
    use_tools nodejs
    cd playground || exit
    exec node_modules/.bin/vite preview
    ;;
  build)
    build_playground
    say "The site is in playground/dist"
    ;;
  test)
    build_playground
    lint_playground
    forget_fixtures
    build_with_tools "etcd kubernetes kafka" --all-targets
    run_cargo test --locked --workspace --test check --test convert
    run_cargo test --locked --workspace --test e2e -- modules::authoring manual::a_policy
    test_playground "${@:2}"
    ;;
  *) misuse "playground takes build or test, or nothing" ;;
esac
