# Copy this to .github/workflows/. It expects weighbridge in your package.json, and your scenarios in scenarios/.
name: Weighbridge

on: pull_request

permissions:
  contents: read
  pull-requests: write

# An older run must not comment last.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0, submodules: recursive }
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      - run: npx weighbridge run scenarios
      # HEAD is the pull request merged into its base branch, so its first parent is that branch as it was merged.
      - if: ${{ !cancelled() }}
        run: npx weighbridge diff --base HEAD^1 scenarios --out results
      - if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
      # A pull request from a fork has no right to comment.
      - if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        name: Comment
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          MARKER: "<!-- weighbridge diff: ${{ github.workflow }}, ${{ github.job }} -->"
        run: |
          {
            printf '%s\n\n' "$MARKER"
            cat results/summary.md || echo '## ❌ Weighbridge diff could not run: see the log'
          } > "$RUNNER_TEMP/comment.md"
          own='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$own" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field "body=@$RUNNER_TEMP/comment.md"
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field "body=@$RUNNER_TEMP/comment.md"
          fi
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: weighbridge, path: results }
