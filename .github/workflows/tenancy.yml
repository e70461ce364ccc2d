# Pull request: check, comment and preview. Merge: deploy, then audit and prove. Every night: drift and audit.
# Until the repository variable DATABRICKS_ACCOUNT_ID is set, only the check and its comment run.
name: tenancy

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

# Merges share one group, so they deploy one at a time. A deploy is never cancelled.
concurrency:
  group: tenancy-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # The first parent of a pull request's merge commit is its base.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: python -m venv .venv && .venv/bin/pip install --quiet -r requirements.txt
      - name: Check the declaration
        run: .venv/bin/tenancy check --base HEAD^1 --markdown evidence/check.md --html evidence/check.html
      - name: Summarise
        if: ${{ !cancelled() }}
        run: |
          mkdir -p evidence
          test -s evidence/check.md || echo "The declaration could not be checked: see the log." > evidence/check.md
          cat evidence/check.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: check
          path: evidence
          overwrite: true

  # A job of its own, so that the token that can write never meets the pull request's code. A fork's cannot write.
  comment:
    needs: check
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: check
      - name: Say who gains and loses access
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- tenancy check -->
        run: |
          { echo "$MARK"; cat check.md; } > comment.md
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi

  preview:
    needs: check
    if: vars.DATABRICKS_ACCOUNT_ID != '' && github.event.pull_request.head.repo.full_name == github.repository
    strategy:
      fail-fast: false
      matrix:
        stack: [dev, test, prod]
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/tenancy-stack.yml
    with:
      task: preview
      stack: ${{ matrix.stack }}
      environment: ${{ matrix.stack }}-preview

  dev:
    if: github.event_name == 'push' && vars.DATABRICKS_ACCOUNT_ID != ''
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/tenancy-stack.yml
    with: { task: up, stack: dev, environment: dev }

  test:
    needs: dev
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/tenancy-stack.yml
    with: { task: up, stack: test, environment: test }

  prod:
    needs: test
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/tenancy-stack.yml
    with: { task: up, stack: prod, environment: prod }

  prove:
    needs: prod
    strategy:
      fail-fast: false
      max-parallel: 1 # Probes of one environment use the canaries of the others.
      matrix:
        stack: [dev, test, prod]
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/tenancy-stack.yml
    with:
      task: prove
      stack: ${{ matrix.stack }}
      environment: ${{ matrix.stack }}-audit

  nightly:
    if: vars.DATABRICKS_ACCOUNT_ID != '' && (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch')
    strategy:
      fail-fast: false
      matrix:
        stack: [dev, test, prod]
    permissions: { contents: read, id-token: write }
    uses: ./.github/workflows/tenancy-stack.yml
    with:
      task: nightly
      stack: ${{ matrix.stack }}
      environment: ${{ matrix.stack }}-audit
