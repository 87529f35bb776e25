name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # .ci/run installs Debian's packages, and Ubuntu's Chromium is a snap.
    container:
      image: node:20-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The sandbox fetches Kubernetes, etcd, Redis and Helm with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag kube-reactor .
      - run: docker run --rm --read-only --interactive kube-reactor validate - < docs/examples/outage-actions.yaml
