# shellcheck shell=bash
# publish REPOSITORY     Push the images in dist/ under one tag, and a chart that names them [--from DIR]

case $#:${2:-} in
  1:) from=dist ;;
  3:--from) from=$3 ;;
  *) misuse "publish takes a repository, such as registry.example/team/topickeeper, and then --from DIR" ;;
esac
repository=$1
[[ $repository =~ ^[][a-z0-9.:-]+(/[a-z0-9._-]+)+$ ]] ||
  misuse "$repository is not a registry and a path, in lower case and with no tag"

chart=deploy/helm/topickeeper
version=$(sed -n 's/^appVersion: //p' "$chart/Chart.yaml")
archives=("$from/topickeeper-$version"-*-linux.oci.tar)
[[ -f ${archives[0]} ]] || die "$from has no image of version $version; run ./dev dist"

use_tools oras helm jq
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# By digest, so that the tag appears only once every architecture is there.
for archive in "${archives[@]}"; do
  say "Pushing $archive"
  entry=$(oras manifest fetch --oci-layout --descriptor "$archive:$version")
  oras copy --from-oci-layout "$archive:$version" "$repository@$(jq --raw-output .digest <<<"$entry")" >&2
  oras manifest fetch-config --oci-layout "$archive:$version" |
    jq --argjson entry "$entry" '($entry | {mediaType, digest, size}) + {platform: {os, architecture}}' >>"$work/entries"
done
jq --slurp '{schemaVersion: 2, mediaType: "application/vnd.oci.image.index.v1+json", manifests: .}' "$work/entries" >"$work/index.json"
oras manifest push "$repository:$version" "$work/index.json" >&2

say "Pushing the chart"
cp -R "$chart" "$work/chart"
sed -i -e '/^  # What .*dev dist/d' -e "s|^  repository: localhost/topickeeper$|  repository: \"$repository\"|" "$work/chart/values.yaml"
helm package "$work/chart" --destination "$from" >&2
helm push "$from/topickeeper-$version.tgz" "oci://${repository%/*}/charts" >&2

(cd "$from" && sha256sum "topickeeper-$version"[-.]* >SHA256SUMS)
say "Published $repository:$version and oci://${repository%/*}/charts/topickeeper"
