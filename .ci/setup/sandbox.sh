#!/usr/bin/env bash
# bubblewrap, Go, test runners, and private Docker and Podman engines with images built from this machine.
set -euo pipefail
home="$PRC_TOOLS/docker"
mkdir -p "$home"

packages=(bubblewrap docker.io docker-registry iptables podman golang-1.19-go maven maven-debian-helper
  libsurefire-java junit4 libasm-java libmaven-{compiler,jar,resources}-plugin-java)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get -o DPkg::Lock::Timeout=600 update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends \
    "${packages[@]}" >/dev/null
fi
# This Go ships its standard library compiled, so a run with an empty build cache takes a second.
ln -sf /usr/lib/go-1.19/bin/{go,gofmt} "$PRC_TOOLS/bin/"

runners="$PRC_TOOLS/node-runners"
if [ ! -f "$runners/.installed" ]; then
  mkdir -p "$runners"
  npm install --prefix "$runners" --silent --no-audit --no-fund --ignore-scripts \
    mocha@11.7.1 jest@29.7.0 vitest@3.2.4 @vitest/coverage-v8@3.2.4 tape@5.9.0
  touch "$runners/.installed"
fi

# JaCoCo stays out of Debian's Maven repository, so that only the tests which ask for it have it.
jacoco="$PRC_TOOLS/jacoco"
if [ ! -d "$jacoco/usr" ]; then
  mkdir -p "$jacoco"
  (cd "$jacoco" && { apt-get download -qq libjacoco-java || { apt-get update -qq && apt-get download -qq libjacoco-java; }; })
  dpkg -x "$jacoco"/*.deb "$jacoco"
fi

managers="$PRC_TOOLS/python-managers"
if [ ! -f "$managers/.installed" ]; then
  python3 -m venv "$managers"
  "$managers/bin/pip" install --quiet hatch==1.18.2 pdm==2.29.4 poetry==2.5.4 uv==0.14.0
  touch "$managers/.installed"
fi

await() {
  for _ in $(seq 300); do
    ! "$@" >/dev/null 2>&1 || return 0
    sleep 0.2
  done
  "$@"
}

export DOCKER_HOST="unix://$home/docker.sock"
docker() { /usr/bin/docker "$@"; }
if ! docker version >/dev/null 2>&1; then
  rm -f "$home/docker.pid"
  PATH="/usr/sbin:/usr/bin:$PATH" setsid dockerd --data-root "$home/data" --exec-root "$home/exec" \
    --pidfile "$home/docker.pid" -H "$DOCKER_HOST" \
    --bridge=none --iptables=false --ip-forward=false --ip-masq=false >"$home/docker.log" 2>&1 </dev/null &
  await docker version
fi

# image NAME PATH...: those paths, a shell with a few tools, and the libraries that they all load.
image() {
  local name=$1 root="$home/root-$1"
  shift
  docker image inspect "prc-test-$name" >/dev/null 2>&1 && return
  rm -rf "$root"
  mkdir -p "$root"/usr/{bin,lib,lib64} "$root/tmp"
  ln -s usr/bin usr/lib usr/lib64 "$root/"
  set -- "$@" /usr/bin/{sh,dash,cat,cp,env,ls,mkdir,sha256sum,sleep}
  tar -C / --exclude=testdata --exclude=go-1.19/test -c "${@#/}" | tar -C "$root" -x
  find "$@" -type f \( -path '*/bin/*' -o -name '*.so' \) -exec ldd {} + 2>/dev/null |
    awk '/\(0x/ && $(NF-1) ~ /^\// { print $(NF-1) }' | sort -u | sed 's|^/lib|/usr/lib|' |
    xargs cp -L --parents -t "$root" || true
  [ "$name" != python ] ||
    python3 -m pip install -q --target "$root/usr/lib/python3/dist-packages" pytest==8.4.2
  tar -C "$root" -c . | docker import --change 'ENV PATH=/usr/bin:/usr/lib/go-1.19/bin' - "prc-test-$name" >/dev/null
  rm -rf "$root"
}
image python /usr/bin/python3{,.11} /usr/lib/python3.11
image node "$(realpath "$(command -v node)")"
image go /usr/lib/go-1.19 /usr/share/go-1.19

# Only an image that has been in a registry has a name@sha256 reference.
digest() { docker image inspect --format '{{range .RepoDigests}}{{println .}}{{end}}' prc-test-python | head -1; }
if [ -z "$(digest)" ]; then
  address="127.0.0.1:$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')"
  printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: "%s"}}\nhttp: {addr: "%s"}\n' \
    "$home/registry" "$address" >"$home/registry.yml"
  docker-registry serve "$home/registry.yml" >"$home/registry.log" 2>&1 &
  registry=$!
  trap 'kill "$registry"' EXIT
  docker tag prc-test-python "$address/prc/python:test"
  await docker push "$address/prc/python:test"
fi

podman=(podman --url "unix://$home/podman.sock")
if ! "${podman[@]}" version >/dev/null 2>&1; then
  env -C "$home" -u CONTAINER_HOST setsid podman --root "$home/podman-data" --runroot "$home/podman-run" \
    --runtime runc --cgroup-manager cgroupfs --events-backend none system service --time 0 "unix://$home/podman.sock" \
    >"$home/podman.log" 2>&1 </dev/null &
  echo $! >"$home/podman.pid"
  await "${podman[@]}" version
fi
"${podman[@]}" image exists prc-test-python || docker save prc-test-python | "${podman[@]}" load --quiet

cat >"$PRC_TOOLS/env/sandbox.sh" <<END
export DOCKER_HOST="$DOCKER_HOST"
export CONTAINER_HOST="unix://$home/podman.sock"
export PRC_TEST_IMAGE_PODMAN="$(docker image inspect --format '{{.Id}}' prc-test-python)"
export PRC_TEST_JACOCO="$jacoco/usr/share/maven-repo/org/jacoco"
export PRC_TEST_PYTHON_MANAGERS="$managers/bin"
export PRC_TEST_NODE_RUNNERS="$runners/node_modules"
export PRC_TEST_IMAGE_PYTHON="$(digest)"
export PRC_TEST_IMAGE_NODE="$(docker image inspect --format '{{.Id}}' prc-test-node)"
export PRC_TEST_IMAGE_GO="$(docker image inspect --format '{{.Id}}' prc-test-go)"
END
