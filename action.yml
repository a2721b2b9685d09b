name: profrepair
description: Fail the job if an HPC or GPU profile is broken, partial or missing, or if the code became slower
branding:
  icon: activity
  color: green

inputs:
  paths:
    description: Files, folders and archives to check, one on each line. Shell patterns are expanded. The action's own folder is passed over.
    default: .
  fail-on:
    description: A finding of this severity or higher fails the step (error, warning or note). The settings file decides otherwise.
    default: ""
  expect-ranks:
    description: How many ranks each run must have.
    default: ""
  expect-gpu:
    description: Whether each job must have GPU data (true or false).
    default: ""
  expect-format:
    description: Formats that must be there, separated by commas.
    default: ""
  args:
    description: Further flags for `profrepair check`, quoted as in a shell, such as `--report sarif=profiles.sarif`.
    default: ""
  baseline:
    description: Runs to compare with, one on each line. Shell patterns are expanded. `paths` must then be one path.
    default: ""
  max-slowdown:
    description: By how many percent a routine, a kernel or a total may grow. The default is 10, or what the settings file says.
    default: ""
  min-change:
    description: The least growth that counts, in percent of the baseline's total. The default is 2, or what the settings file says.
    default: ""
  compare-args:
    description: Further flags for `profrepair compare`, quoted as in a shell, such as `--html changes.html`.
    default: ""
  python:
    description: A Python of 3.11 or later to install into. By default one is set up, and the job's own is left alone.
    default: ""

outputs:
  exit-status:
    description: 0 for a pass, 1 for findings or a slowdown, 2 where some input could not be checked or compared.
    value: ${{ steps.check.outputs.exit-status }}
  comparison:
    description: With a baseline, the path of the comparison as Markdown, for a comment on the pull request.
    value: ${{ steps.check.outputs.comparison }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install profrepair
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
      run: |
        if [ ! -x "$RUNNER_TEMP/profrepair/bin/profrepair" ]; then
          "$PYTHON" -m venv "$RUNNER_TEMP/profrepair"
          "$RUNNER_TEMP/profrepair/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        fi

    - id: check
      name: Check profiles
      shell: bash
      # Inputs reach the script only as variables, so that none is ever run as code.
      env:
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        EXPECT_RANKS: ${{ inputs.expect-ranks }}
        EXPECT_GPU: ${{ inputs.expect-gpu }}
        EXPECT_FORMAT: ${{ inputs.expect-format }}
        ARGS: ${{ inputs.args }}
        BASELINE: ${{ inputs.baseline }}
        MAX_SLOWDOWN: ${{ inputs.max-slowdown }}
        MIN_CHANGE: ${{ inputs.min-change }}
        COMPARE_ARGS: ${{ inputs.compare-args }}
      run: |
        # Each of these two fills the array `found`.
        split_flags() {
          found=()
          [ -n "${1//[[:space:]]/}" ] || return 0
          flags=$(xargs printf '%s\n' <<<"$1")
          while IFS= read -r word; do found+=("$word"); done <<<"$flags"
        }
        expand_patterns() {
          found=()
          while read -r pattern; do
            # A pattern that matches nothing stays as it is, and is reported as a missing path.
            IFS=
            for path in $pattern; do found+=("$path"); done
            unset IFS
          done <<<"$1"
        }

        annotations="$RUNNER_TEMP/profrepair-annotations"
        : >"$annotations"
        words=(--report "github=$annotations" --report "markdown=$GITHUB_STEP_SUMMARY")
        [ -z "$FAIL_ON" ] || words+=(--fail-on "$FAIL_ON")
        [ -z "$EXPECT_RANKS" ] || words+=(--expect-ranks "$EXPECT_RANKS")
        [ -z "$EXPECT_FORMAT" ] || words+=(--expect-format "$EXPECT_FORMAT")
        case "$EXPECT_GPU" in
          true) words+=(--expect-gpu) ;;
          false) words+=(--no-expect-gpu) ;;
          "") ;;
          *) echo "::error::expect-gpu must be true or false"; exit 2 ;;
        esac
        split_flags "$ARGS"
        words+=("${found[@]}")

        # A copy of this action in the checkout brings its test files, which are broken on purpose.
        own="$(cd "$GITHUB_ACTION_PATH" && pwd -P)"
        here="$(pwd -P)"
        excluded=()
        if [[ "$own" == "$here"/* ]]; then
          excluded=(--exclude "$(sed 's/[][\\*?]/\\&/g' <<<"${own#"$here"}")/")
        fi

        expand_patterns "$PATHS"
        paths=("${found[@]}")

        comparison=""
        expand_patterns "$BASELINE"
        if [ "${#found[@]}" -gt 0 ]; then
          [ "${#paths[@]}" -eq 1 ] || { echo "::error::with a baseline, paths must be one path"; exit 2; }
          comparison="$(mktemp "$RUNNER_TEMP/profrepair-comparison.XXXXXX")"
          compare=(--report "markdown=$comparison")
          for path in "${found[@]}"; do compare+=("--baseline=$path"); done
          [ -z "$MAX_SLOWDOWN" ] || compare+=(--max-slowdown "$MAX_SLOWDOWN")
          [ -z "$MIN_CHANGE" ] || compare+=(--min-change "$MIN_CHANGE")
          split_flags "$COMPARE_ARGS"
          compare+=("${found[@]}")
        fi

        # Only the annotations below are for the runner, whichever format the flags choose for the log.
        token="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
        status=0
        echo "::stop-commands::$token"
        "$RUNNER_TEMP/profrepair/bin/profrepair" check "${words[@]}" "${excluded[@]}" -- "${paths[@]}" 2>&1 || status=$?
        if [ -n "$comparison" ]; then
          echo
          compared=0
          "$RUNNER_TEMP/profrepair/bin/profrepair" compare "${compare[@]}" "${excluded[@]}" -- "${paths[0]}" 2>&1 || compared=$?
          [ "$compared" -le "$status" ] || status=$compared
          { echo; cat "$comparison"; } >>"$GITHUB_STEP_SUMMARY"
          echo "comparison=$comparison" >>"$GITHUB_OUTPUT"
        fi
        echo "::$token::"
        cat "$annotations"
        echo "exit-status=$status" >>"$GITHUB_OUTPUT"
        exit "$status"
