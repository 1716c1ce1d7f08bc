# shellcheck shell=bash
# Fetches pinned tools into the cache. A tool's directory is named after its pins, so a changed pin
# is a new directory, and several runs may share one cache.

RATTLER_PIN=py-rattler==0.30.0
MSK_SIGNER_PINS="aws-msk-iam-sasl-signer-python==1.0.2 boto3==1.45.10 botocore==1.45.10"

# tool NAME: prints the directory of a tool, after fetching it if need be. Programs are in its bin/.
tool() {
  local pins
  [[ $1 != etcd ]] || set -- "${TOPICKEEPER_TEST_ETCD:-etcd}"
  case $1 in
    java) java_home ;;
    maven) if have mvn && system_java_will_do; then prefix_of mvn; else tool conda-maven; fi ;;
    valgrind) if have valgrind; then prefix_of valgrind; else tool conda-valgrind; fi ;;
    libc-symbols) libc_symbols ;;
    wasm-rust) wasm_rust ;;
    kafka) fetch_once kafka "$(cat "$ROOT/scripts/kafka/pom.xml")" install_kafka ;;
    current-etcd) fetch_once current-etcd "$(cat "$ROOT/scripts/etcd/go.mod")" build_etcd ;;
    registry) registry_prefix ;;
    promtool) if have promtool; then prefix_of promtool; else fetch_once promtool prometheus install_from_debian; fi ;;
    msk-signer) fetch_once msk-signer "$MSK_SIGNER_PINS $(python3 --version 2>&1)" install_msk_signer ;;
    rattler) fetch_once rattler "$RATTLER_PIN $(python3 --version 2>&1)" install_rattler ;;
    *)
      pins=$(awk -v name="$1" '$1 == name && $1 != "#" { $1 = ""; print substr($0, 2) }' "$ROOT/scripts/tools.txt")
      [[ -n $pins ]] || misuse "there is no tool '$1'; see scripts/tools.txt"
      fetch_once "$1" "$pins" install_conda
      ;;
  esac
}

# use_tools NAME...: puts the tools' programs first on the PATH of this shell.
use_tools() {
  local name dir
  for name in "$@"; do
    dir=$(tool "$name") || exit
    PATH=$dir/bin:$PATH
  done
}

# wasm_cargo ARGUMENT...: a cargo that can build for wasm32-unknown-unknown.
wasm_cargo() (
  use_tools wasm-rust
  cargo "$@"
)

use_go() {
  use_tools go
  export GOTOOLCHAIN=local GOPATH=$CACHE/go GOCACHE=$CACHE/go/build GOFLAGS=-modcacherw CGO_ENABLED=0
}

# fetch_once NAME PINS INSTALLER: calls `INSTALLER DIR PINS` unless that was done, and prints DIR.
# Conda packages cannot be moved once installed, so a marker tells a whole one from a broken one.
fetch_once() {
  local name=$1 pins=$2 installer=$3 dir
  dir=$CACHE/tools/$name-$(printf '%s' "$pins" | cksum | cut -d' ' -f1)
  if [[ ! -e $dir/.fetched ]]; then
    mkdir -p "$CACHE/tools"
    (
      lock "$dir.lock"
      [[ ! -e $dir/.fetched ]] || exit 0
      say "Fetching $name"
      rm -rf "$dir"
      if ! ("$installer" "$dir" "$pins") >"$dir.log" 2>&1; then
        tail -n 30 "$dir.log" >&2
        die "could not fetch $name; the whole log is $dir.log"
      fi
      touch "$dir/.fetched"
    ) || exit
  fi
  echo "$dir"
}

# Holds a lock until the calling subshell ends, however it ends. macOS has no flock(1).
lock() {
  need perl "to lock the tool cache"
  exec 9>"$1"
  perl -e 'open(my $file, ">&=", 9) or die $!; flock($file, 2) or die $!' || exit
}

install_conda() {
  local dir=$1 packages rattler
  read -ra packages <<<"$2"
  if have micromamba; then
    # Two installs that unpack one package into the same cache would corrupt it.
    lock "$CACHE/tools/conda.lock"
    MAMBA_ROOT_PREFIX=$CACHE/conda micromamba create --yes --prefix "$dir" \
      --override-channels --channel conda-forge "${packages[@]}"
  else
    rattler=$(tool rattler) || exit
    PYTHONPATH=$rattler python3 "$ROOT/scripts/conda_install.py" "$CACHE/rattler" "$dir" "${packages[@]}"
  fi
}

install_rattler() {
  need python3 "to fetch tools where micromamba is missing (either will do)"
  python3 -m pip --version || die "python3 has no pip. Install pip, or micromamba."
  python3 -m pip install --only-binary :all: --target "$1" "$RATTLER_PIN"
}

install_msk_signer() {
  local pins
  read -ra pins <<<"$MSK_SIGNER_PINS"
  need python3 "to run AWS's signer, which the tests compare ours with"
  python3 -m pip install --only-binary :all: --no-compile --target "$1" "${pins[@]}"
}

install_kafka() {
  local java maven
  java=$(tool java) && maven=$(tool maven) || exit
  if [[ $maven == "$CACHE"/* && -f ${SSL_CERT_FILE:-} ]]; then
    # Java ignores this variable, and behind a proxy the roots that conda ships are not enough.
    mkdir -p "$1"
    "$maven/bin/openssl" pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage \
      -in "$SSL_CERT_FILE" -out "$1/roots.p12" -passout pass:public || exit
    export MAVEN_OPTS="${MAVEN_OPTS:-} -Djavax.net.ssl.trustStore=$1/roots.p12 -Djavax.net.ssl.trustStorePassword=public"
  fi
  JAVA_HOME=$java "$maven/bin/mvn" --batch-mode --update-snapshots --strict-checksums --file "$ROOT/scripts/kafka/pom.xml" \
    "-Dmaven.repo.local=$CACHE/maven" "-DoutputDirectory=$1/libs" dependency:copy-dependencies
}

# conda-forge stops at 3.4.16, with which the API server cannot serve a current list from its cache.
build_etcd() {
  use_go
  go -C "$ROOT/scripts/etcd" build -o "$1/bin/etcd" go.etcd.io/etcd/server/v3
}

registry_prefix() {
  if have docker-registry; then
    prefix_of docker-registry
  else
    fetch_once registry docker-registry install_from_debian
  fi
}

# Unpacks one package with package lists of its own, so it needs no root. The distribution pins it.
install_from_debian() {
  local dir=$1 package=$2
  need apt-get "to fetch $package, which conda-forge lacks (or put $package on the PATH)"
  local apt=(apt-get -o "Dir::State::Lists=$dir/apt" -o "Dir::Cache=$dir/apt" -o Debug::NoLocking=true)
  mkdir -p "$dir/apt/partial" && cd "$dir/apt" &&
    "${apt[@]}" update && "${apt[@]}" download "$package" &&
    dpkg-deb --extract ./*.deb "$dir" && ln -s usr/bin "$dir/bin" && rm -r "$dir/apt"
}

# Valgrind cannot start without the symbols of the loader, which Debian and Ubuntu ship apart.
libc_symbols() {
  need dpkg-query "to fetch the symbols that valgrind needs (or install your system's valgrind)"
  fetch_once libc-symbols "libc6-dbg=$(dpkg-query --show --showformat '${Version}\n' libc6 | head -n 1)" install_libc_symbols
}

# Valgrind looks for them under the path of the library's own folder.
install_libc_symbols() {
  local folder
  folder=$1/usr/lib/$(uname -m)-linux-gnu
  install_from_debian "$@" && mkdir -p "$folder" && ln -s "$1"/usr/lib/debug/.build-id/*/*.debug "$folder"
}

prefix_of() { dirname "$(dirname "$(command -v "$1")")"; }

# Kafka 4 brokers need Java 17.
system_java_will_do() {
  local major
  major=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
  [[ ${major:-0} -ge 17 ]]
}

java_home() {
  local conda
  if system_java_will_do; then
    java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p'
  else
    conda=$(tool conda-java) || exit
    echo "$conda/lib/jvm"
  fi
}

wasm_rust() {
  local target=wasm32-unknown-unknown
  if [[ -d $(rustc --print target-libdir --target $target 2>/dev/null) ]]; then
    rustc --print sysroot
  else
    tool conda-rust
  fi
}
