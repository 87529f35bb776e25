#!/usr/bin/env bash
# Installs the last commit as a user would, from a tarball and from git, and runs the demo from each.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
demo_pid=
trap '[[ -z $demo_pid ]] || kill "$demo_pid" 2>/dev/null; rm -rf "$work"' EXIT

fail() {
  echo "$1" >&2
  exit 1
}

# Bull Board is left out of the bundle, so only its page and script show that the package is whole.
check_bull_board() {
  node_modules/.bin/reactor demo >demo.log 2>&1 &
  demo_pid=$!
  local board script
  until board=$(grep -o 'http://[^ ]*/queues' demo.log); do
    kill -0 "$demo_pid" 2>/dev/null || fail "The demo ended early: $(cat demo.log)"
    sleep 0.5
  done
  script=$(curl -fsSL "$board" | grep -o 'static/js/main[^"]*\.js') || fail "Bull Board's page did not load."
  curl -fsS -o /dev/null "$board/$script"
  curl -fsS "$board/api/queues" | grep 'state-changes' >/dev/null || fail "Bull Board lists no queues."
  kill "$demo_pid"
  wait "$demo_pid"
  demo_pid=
}

check() {
  echo "== Installing $1"
  cd "$(mktemp -d "$work/user.XXXXXX")"
  echo '{"private": true}' >package.json
  npm install --no-audit --no-fund "$1"
  node_modules/.bin/reactor demo --once
  check_bull_board
}

git clone --quiet "$repository" "$work/clone"
cd "$work/clone"
npm ci --no-audit --no-fund
npm pack --silent --pack-destination "$work"

check "$(ls "$work"/*.tgz)"
check "git+file://$work/clone"
echo "Both packages work."
