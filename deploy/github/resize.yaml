# Keeps one pull request open with the sizes that Plimsoll advises. Copy it to .github/workflows/
# in the repository that holds plimsoll.yaml; docs/cronjob.md lists what to set.
name: Resize containers

on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: plimsoll-resize

jobs:
  resize:
    # The runner must reach the metrics store, and have cargo, helm and gh.
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.PLIMSOLL_GITHUB_TOKEN || github.token }}

      - name: Install Plimsoll
        env:
          SOURCE: ${{ vars.PLIMSOLL_SOURCE }}
          REVISION: ${{ vars.PLIMSOLL_REVISION }}
        run: cargo install --locked --git "$SOURCE" --rev "$REVISION" plimsoll

      - name: Write the advice into the checkout
        env:
          PLIMSOLL_URL: ${{ secrets.PLIMSOLL_URL }}
          PLIMSOLL_HEADER: ${{ secrets.PLIMSOLL_HEADER }}
        run: plimsoll patch --repo . --write --require-render --report "$RUNNER_TEMP/body.md"

      - name: Open, update or close the pull request
        env:
          GH_TOKEN: ${{ secrets.PLIMSOLL_GITHUB_TOKEN || github.token }}
          BRANCH: plimsoll/resize
          TITLE: Resize containers to their memory history
        run: |
          # A fork may have a branch of the same name.
          number=$(gh pr list --head "$BRANCH" --state open --json number,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          if [ -z "$(git status --porcelain)" ]; then
            if [ -n "$number" ]; then
              gh pr close "$number" --comment "Nothing is left to resize."
            fi
            exit 0
          fi

          base=$(git branch --show-current)
          git switch --create "$BRANCH"
          git add --all
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "$TITLE"
          # An unchanged tree is not pushed again, so that approvals and checks stand.
          if ! git fetch origin "$BRANCH" || ! git diff --quiet FETCH_HEAD HEAD; then
            git push --force origin "$BRANCH"
          fi

          if [ -n "$number" ]; then
            gh pr edit "$number" --body-file "$RUNNER_TEMP/body.md"
          else
            gh pr create --base "$base" --head "$BRANCH" --title "$TITLE" --body-file "$RUNNER_TEMP/body.md"
          fi
