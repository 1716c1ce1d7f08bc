# A tag such as v0.1.0 tests, builds and publishes a release. See docs/getting-started/packages.md.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: "0"

jobs:
  names:
    runs-on: ubuntu-24.04
    outputs:
      repository: ${{ steps.names.outputs.repository }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: names
        name: Check the tag against the sources
        run: |
          version=${GITHUB_REF_NAME#v}
          for wanted in "Cargo.toml:version = \"$version\"" "deploy/helm/topickeeper/Chart.yaml:version: $version"; do
            grep --quiet --fixed-strings --line-regexp "${wanted#*:}" "${wanted%%:*}" ||
              { echo "::error::${wanted%%:*} does not have the version $version"; exit 1; }
          done
          # A registry takes no capitals.
          printf 'version=%s\nrepository=%s\n' "$version" "ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  # The container is that of deploy/Containerfile, which pins Rust and the oldest glibc.
  build:
    needs: names
    strategy:
      matrix:
        include:
          - {name: amd64, runner: ubuntu-24.04, command: dist, output: dist}
          - {name: arm64, runner: ubuntu-24.04-arm, command: dist, output: dist}
          - {name: playground, runner: ubuntu-24.04, command: playground build, output: playground/dist}
          - {name: tests, runner: ubuntu-24.04, command: test}
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    container:
      image: rust:1.95-bookworm
      options: --init
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Prepare the container
        run: |
          apt-get update && apt-get install --yes --no-install-recommends python3-pip python3-venv
          rustup component add clippy rustfmt
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Make the published image the default of `install`
        if: matrix.command == 'dist'
        env:
          IMAGE: ${{ needs.names.outputs.repository }}:${{ needs.names.outputs.version }}
        run: echo "TOPICKEEPER_RELEASE_IMAGE=$IMAGE" >>"$GITHUB_ENV"
      - run: ./dev ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        if: matrix.output
        with:
          name: ${{ matrix.name }}
          path: ${{ matrix.output }}
          if-no-files-found: error

  publish:
    needs: [names, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REPOSITORY: ${{ needs.names.outputs.repository }}
      VERSION: ${{ needs.names.outputs.version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Gather the files
        run: |
          mkdir dist
          mv built/{amd64,arm64}/topickeeper-* dist
          tar --create --gzip --file "dist/topickeeper-$VERSION-playground.tar.gz" --directory built playground
      - name: Push the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          ./dev publish "$REPOSITORY"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --notes "See the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md).")
          [[ $VERSION != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
