# One task on one stack, for tenancy.yml. Every credential comes from the job's OIDC token, whose subject names the
# GitHub environment: trust only the subjects of environments that you have protected.
name: tenancy stack

on:
  workflow_call:
    inputs:
      task:
        description: preview, up, prove or nightly
        type: string
        required: true
      stack:
        type: string
        required: true
      environment:
        description: The GitHub environment, which holds the approvals and the variables
        type: string
        required: true

permissions: {}

jobs:
  run:
    name: ${{ inputs.task }} ${{ inputs.stack }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: ${{ inputs.environment }}
    permissions:
      contents: read
      id-token: write
    defaults:
      run:
        shell: bash # With pipefail, so that `tee` hides no failure.
    env:
      STACK: ${{ inputs.stack }}
      TASK: ${{ inputs.task }}
      DATABRICKS_AUTH_TYPE: github-oidc
      DATABRICKS_HOST: https://accounts.cloud.databricks.com
      DATABRICKS_ACCOUNT_ID: ${{ vars.DATABRICKS_ACCOUNT_ID }}
      DATABRICKS_CLIENT_ID: ${{ vars.DATABRICKS_CLIENT_ID }}
      # Otherwise a client may ask for a different audience at each workspace.
      DATABRICKS_TOKEN_AUDIENCE: ${{ vars.DATABRICKS_ACCOUNT_ID }}
      PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL || 'https://api.pulumi.com' }}
      PULUMI_SKIP_UPDATE_CHECK: "true"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: pulumi/actions@v7 # With no command, it only installs Pulumi.
      - name: Install
        run: python -m venv .venv && .venv/bin/pip install --quiet -r requirements.txt

      - name: Sign in to AWS, and so to a backend in S3
        uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Sign in to Pulumi Cloud
        if: vars.PULUMI_ORGANIZATION != ''
        uses: pulumi/auth-actions@v2
        with:
          organization: ${{ vars.PULUMI_ORGANIZATION }}
          requested-token-type: urn:pulumi:token-type:access_token:organization

      # These run `pulumi preview` and `pulumi up` on the account stack if it is used, this stack, and its cells.
      - name: Preview
        if: inputs.task == 'preview'
        run: .venv/bin/tenancy preview "$STACK" --all
      - name: Deploy
        if: inputs.task == 'up'
        run: .venv/bin/tenancy up "$STACK" --yes
      - name: Migrate, which also brings a new tenant up to date
        if: inputs.task == 'up'
        run: .venv/bin/tenancy migrate apply --stack "$STACK"

      - name: Audit
        id: audit
        if: inputs.task == 'prove' || inputs.task == 'nightly'
        run: |
          options=(--html evidence/report.html --junit evidence/junit.xml --csv evidence/access.csv)
          options+=(--markdown evidence/report.md --json)
          if [ "$TASK" = prove ]; then options+=(--prove); fi
          mkdir -p evidence
          .venv/bin/tenancy audit --stack "$STACK" "${options[@]}" > evidence/report.json
      - name: Look for drift
        if: ${{ !cancelled() && inputs.task == 'nightly' && steps.audit.outcome != 'skipped' }}
        run: |
          stacks=$(.venv/bin/tenancy preview "$STACK" --all --matrix | jq --raw-output '.include[].stack')
          drifted=0
          for stack in $stacks; do
            pulumi preview --stack "$stack" --refresh --expect-no-changes --diff --non-interactive |
              tee "evidence/drift-$stack.txt" || drifted=1
          done
          exit "$drifted"
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('evidence/report.md') != '' }}
        run: cat evidence/report.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the evidence
        if: ${{ !cancelled() && steps.audit.outcome != 'skipped' }}
        uses: actions/upload-artifact@v7
        with:
          name: evidence-${{ inputs.stack }}-${{ github.run_attempt }}
          path: evidence
          retention-days: 90
