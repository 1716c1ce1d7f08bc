# shellcheck shell=bash
# Builds and checks the playground. Each function runs in a subshell, inside playground/.

ENGINE=(--locked --release --manifest-path engine/Cargo.toml --target wasm32-unknown-unknown)

# Writes the site to playground/dist.
build_playground() (
  cd "$ROOT/playground" || exit
  use_tools nodejs
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci
  say "Building the host's crates for the browser"
  wasm_cargo build "${ENGINE[@]}" --target-dir engine/target
  node scripts/generate.ts engine/target/wasm32-unknown-unknown/release/topickeeper_playground_engine.wasm
  node_modules/.bin/vite build --logLevel warn
  python3 ../scripts/notices.py engine/Cargo.toml ../guest-modules/Cargo.toml >>dist/licenses.txt
)

lint_playground() (
  cd "$ROOT/playground" || exit
  use_tools nodejs
  node_modules/.bin/tsc
  node_modules/.bin/biome ci --error-on-warnings
  cargo fmt --manifest-path engine/Cargo.toml --check
  wasm_cargo clippy "${ENGINE[@]}" --target-dir engine/target -- -D warnings
)

# It needs the binary, and the fixtures that the Rust tests leave in the target directory.
test_playground() (
  CARGO_TARGET_DIR=$(target_dir)
  cd "$ROOT/playground" || exit
  use_tools nodejs
  [[ -n ${CHROMIUM:-} ]] || CHROMIUM=$(find_chromium)
  export CARGO_TARGET_DIR CHROMIUM PLAYWRIGHT_BROWSERS_PATH=$CACHE/playwright
  [[ -n $CHROMIUM ]] || node_modules/.bin/playwright install --only-shell chromium ||
    die "could not fetch Chromium. Install it, or set CHROMIUM to its path."
  node_modules/.bin/playwright test "$@"
)

# Prints the system's Chromium, or nothing. conda-forge has none, so root installs Debian's.
find_chromium() {
  local name
  for name in chromium chromium-browser google-chrome; do
    command -v "$name" && return
  done
  if [[ $EUID -eq 0 ]] && have apt-get; then
    say "Installing Chromium"
    (apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends chromium fonts-liberation) >&2 &&
      command -v chromium
  fi || true
}

# Fixtures of tests that are gone would otherwise stay.
forget_fixtures() { rm -rf "$(target_dir)/tmp/fixtures"; }
