name: performance
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
  pull_request:
permissions:
  actions: read
  contents: read
  pull-requests: write
jobs:
  performance:
    runs-on: self-hosted # Times can be compared only on the same kind of machine.
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      # Your steps that run the jobs into profiles/ go here.

      - name: Fetch the last three nights
        id: nights
        # A night that failed is no baseline. A run by hand compares nothing: it starts the baselines anew.
        if: github.event_name != 'workflow_dispatch'
        env:
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          runs=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$BRANCH" --status success --limit 50 \
            --json databaseId,event --jq '.[] | select(.event != "pull_request") | "\(.databaseId) \(.event)"')
          head -n 3 <<<"$runs" | while read -r id event; do
            gh run download "${id:?there is no baseline yet: run this workflow by hand}" --name profiles --dir "nights/$id"
            [ "$event" = schedule ] || break
          done
          echo "baseline=nights/*" >>"$GITHUB_OUTPUT"

      - uses: ./tools/profrepair
        id: profrepair
        with:
          paths: profiles
          baseline: ${{ steps.nights.outputs.baseline }}

      - name: Comment on the pull request
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.profrepair.outputs.comparison }}
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          COMPARISON: ${{ steps.profrepair.outputs.comparison }}
        run: gh pr comment "$NUMBER" --body-file "$COMPARISON" --edit-last --create-if-none

      - uses: actions/upload-artifact@v6
        if: github.event_name != 'pull_request'
        with:
          name: profiles
          path: profiles
          include-hidden-files: true # The records of `accept` are in .profrepair/.
