name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Tests with "reference" in their names read data that is not in this repository, so no job runs them.
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - run: npm ci
      - run: npm run lint
      - run: npm run typecheck
      - run: npm test
      - run: npm run test:slow
      - run: npm run test:explore
      # The runner's image has Chromium on its PATH.
      - run: npm run test:browser
      - uses: mamba-org/setup-micromamba@v2
        with: { environment-name: renderers, create-args: kubernetes-helm kustomize actionlint shellcheck }
      - run: micromamba run -n renderers npm run test:render
        shell: bash -el {0}

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    strategy:
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: "${{ matrix.node }}", cache: npm }
      - run: npm ci
      - run: npm run test:package
      - run: npm run audit:bundle

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - uses: helm/kind-action@v1
        with: { version: v0.31.0, install_only: true }
      - run: npm ci
      - run: npm run test:kind -- --mode without-reference
