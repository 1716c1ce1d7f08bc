# shellcheck shell=bash
# licences               Check the licences of the crates, and of the npm packages that the playground ships

need cargo "to list the dependencies"
use_tools cargo-deny nodejs

while read -r lock; do
  say "${lock#./}"
  cargo-deny --locked --manifest-path "${lock%.lock}.toml" check --config "$ROOT/deny.toml" licenses
done < <(find . \( -name target -o -name node_modules -o -name '.?*' \) -prune -o -name Cargo.lock -print | sort)

say playground/package-lock.json
others='.prod:not(:root)'
while read -r licence; do
  others+=":not([license=\"$licence\"]):not([license=\"($licence)\"])"
done < <(sed -n 's/^    "\(.*\)",$/\1/p' deny.toml)
npm --prefix playground query --package-lock-only --no-expect-results "$others" ||
  die "the packages above have a licence that deny.toml does not allow"
