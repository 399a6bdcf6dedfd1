name: whyred
description: Say why this run is red, in the summary, in annotations and in one comment.

inputs:
  fail-on:
    description: >-
      As for `whyred classify`, or `never`. By default `needs-you` on the default branch, and `new`
      elsewhere.
    default: ""
  store:
    description: A folder or s3://BUCKET/PREFIX for the history. By default it is kept in the cache.
    default: ""
  days:
    description: How far back to pull the runs that the store lacks.
    default: "14"
  artifacts:
    description: Globs for the names of the artifacts that hold reports, one a line. By default all.
    default: ""
  reports:
    description: Files or folders to judge, one a line. By default this run is pulled.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  token:
    description: Needs `actions:read`, and for the comment `pull-requests:write`.
    default: ${{ github.token }}

outputs:
  brief:
    description: The path of the comment's text, as markdown.
    value: ${{ steps.judge.outputs.brief }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # the job's later steps keep their own Python

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        WHYRED_STORE: ${{ inputs.store }}
      run: |
        bash "$GITHUB_ACTION_PATH/jobs/install.sh" "$RUNNER_TEMP/whyred/venv"
        # A workflow's name can hold a comma, and a cache's key cannot.
        echo "key=whyred-$(cksum <<< "$GITHUB_WORKFLOW" | tr ' ' -)-" >> "$GITHUB_OUTPUT"

    - uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/whyred/store
        key: ${{ steps.install.outputs.key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.install.outputs.key }}

    - id: judge
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        WHYRED_FAIL_ON: ${{ inputs.fail-on }}
        WHYRED_STORE: ${{ inputs.store }}
        WHYRED_DAYS: ${{ inputs.days }}
        WHYRED_ARTIFACTS: ${{ inputs.artifacts }}
        WHYRED_REPORTS: ${{ inputs.reports }}
        WHYRED_COMMENT: ${{ inputs.comment }}
      run: |
        "$RUNNER_TEMP/whyred/venv/bin/python" -E "$GITHUB_ACTION_PATH/jobs/github.py"

    - if: ${{ !cancelled() && steps.judge.outputs.cached == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/whyred/store
        key: ${{ steps.install.outputs.key }}${{ github.run_id }}-${{ github.run_attempt }}

    # Only jobs can read a cache. `pull` passes over an artifact of this name.
    - if: ${{ !cancelled() && steps.judge.outputs.cached == 'true' && github.event_name == 'schedule' }}
      uses: actions/upload-artifact@v6
      continue-on-error: true
      with:
        name: whyred
        path: ${{ runner.temp }}/whyred/store
        retention-days: 30
        overwrite: true
