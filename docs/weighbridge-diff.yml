# Copy this to .github/workflows/. It expects weighbridge in your package.json, and your scenarios in scenarios/.
name: Weighbridge

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  diff:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0, submodules: recursive }
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - run: npm ci
      - run: npx weighbridge run scenarios --fail-on warning
      - if: ${{ !cancelled() }}
        run: npx weighbridge diff --base "$BASE" scenarios --out results
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
      - if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
      # A pull request from a fork has no right to comment.
      - if: ${{ !cancelled() && hashFiles('results/summary.md') != '' && !github.event.pull_request.head.repo.fork }}
        run: gh pr comment "$NUMBER" --body-file results/summary.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: weighbridge, path: results }
