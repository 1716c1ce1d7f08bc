# shellcheck shell=bash
# tools NAME...          Fetch pinned tools (scripts/tools.txt) and print their directories

[[ $# -gt 0 ]] || misuse "name a tool; see scripts/tools.txt"
for wanted in "$@"; do
  tool "$wanted"
done
