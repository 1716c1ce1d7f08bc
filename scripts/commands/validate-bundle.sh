# shellcheck shell=bash
# validate-bundle        Run the operator-framework's validators on the OLM bundle

use_go
cd scripts/olm || exit
[[ -z $(gofmt -l .) ]] || die "run gofmt -w scripts/olm"
# The validators run for a moment, so they are not worth optimising.
go run -gcflags=all='-N -l' . "$ROOT/deploy/olm/bundle"
