# Works through the project's PRD with Ralph: a machine for each story that is ready, then one that
# lands them. A run is one round. It starts the next while stories land, and the last opens a pull
# request. Start it with: gh workflow run ralph.yml
#
# It needs:
# - the variable RALPH_SOURCE: the git address of Ralph's source, or the address of a Linux
#   release's .tar.gz;
# - the secret ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN;
# - the repository's setting "Allow GitHub Actions to create and approve pull requests".
#
# Only the job "publish" has a token that can write. It runs neither the agent nor the agent's code.
name: Ralph

on:
  workflow_dispatch:
    inputs:
      rounds:
        description: The most rounds to run
        default: "20"

permissions:
  contents: read

concurrency: ralph-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  # The project's folder in the repository, and its PRD from there. Add checks as RALPH_VERIFY_2 and
  # so on, protected files as RALPH_PROTECT_1, and other flags of ralph run as RALPH_FLAG_1, such as
  # "--review" or "--max-cost=5".
  # SETTINGS
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      branch: ${{ steps.plan.outputs.branch }}
      tip: ${{ steps.plan.outputs.tip }}
      stories: ${{ steps.plan.outputs.stories }}
    steps:
      - name: Get Ralph
        env:
          SOURCE: ${{ vars.RALPH_SOURCE }}
        run: |
          mkdir -p "$RUNNER_TEMP/ralph/bin"
          cd "$RUNNER_TEMP/ralph"
          case $SOURCE in
          '')
            echo "::error::Set the variable RALPH_SOURCE to the git address of Ralph's source."
            exit 1
            ;;
          *.tar.gz) curl --fail --silent --show-error --location "$SOURCE" | tar -xz -C bin --strip-components=1 ;;
          *'#'*) cargo install --locked --no-default-features --root . --git "${SOURCE%#*}" --rev "${SOURCE##*#}" ralph-loop ;;
          *) cargo install --locked --no-default-features --root . --git "$SOURCE" ralph-loop ;;
          esac
          echo "$PWD/bin" >> "$GITHUB_PATH"
      - uses: actions/upload-artifact@v6
        with:
          name: ralph
          path: ${{ runner.temp }}/ralph/bin/ralph
          overwrite: true
          retention-days: 1
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Find the stories that are ready
        id: plan
        env:
          ROUNDS: ${{ inputs.rounds }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          refuse() { echo "::error::$1"; exit 1; }
          [[ $ROUNDS =~ ^[1-9][0-9]{0,3}$ ]] || refuse "rounds must be a number from 1 to 9999."
          cd "./$RALPH_PROJECT"
          ralph prd check --prd="$RALPH_PRD"
          branch=$(ralph prd check --prd="$RALPH_PRD" --json | jq -r '.branch // "ralph/prd"')
          git check-ref-format "refs/heads/$branch" || refuse "The PRD's branchName is no name for a branch."
          [ "$branch" != "$DEFAULT_BRANCH" ] || refuse "The PRD's branchName is the default branch. Give it one of its own."
          # Git cannot have both ralph and ralph/shop.
          if git show-ref --quiet --verify "refs/remotes/origin/${branch%%/*}"; then
            branch=${branch//\//-}
          fi
          if git show-ref --quiet --verify "refs/remotes/origin/$branch"; then
            git switch --detach "refs/remotes/origin/$branch"
          fi
          ralph prd show --prd="$RALPH_PRD"
          # A matrix holds up to 256 jobs. The others wait for the next round.
          stories=$(ralph prd ready --prd="$RALPH_PRD" --json | jq -c '.[:256] | to_entries | map({number: .key, id: .value})')
          printf '%s\n' "branch=$branch" "tip=$(git rev-parse HEAD)" "stories=$stories" >> "$GITHUB_OUTPUT"

  story:
    needs: plan
    if: needs.plan.outputs.stories != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        story: ${{ fromJSON(needs.plan.outputs.stories) }}
    env:
      TIP: ${{ needs.plan.outputs.tip }}
      NUMBER: ${{ matrix.story.number }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: ralph
          path: ${{ runner.temp }}/bin
      - name: Install Ralph and the agent
        run: |
          chmod +x "$RUNNER_TEMP/bin/ralph"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          command -v claude || npm install --global @anthropic-ai/claude-code
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
      # Install the project's tools here, and again in the job "land".
      - name: Build the story
        id: build
        env:
          BRANCH: ${{ needs.plan.outputs.branch }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
        run: |
          git switch --force-create="$BRANCH" "$TIP"
          git submodule update --init --recursive
          cd "./$RALPH_PROJECT"
          flags=(--prd="$RALPH_PRD")
          for name in RALPH_SETUP "${!RALPH_VERIFY_@}" "${!RALPH_PROTECT_@}"; do
            flag=${name#RALPH_} && flag=${flag%_*}
            [ -z "${!name}" ] || flags+=("--${flag,,}=${!name}")
          done
          for name in "${!RALPH_FLAG_@}"; do
            [ -z "${!name}" ] || flags+=("${!name}")
          done
          # The id in the matrix only names the job, so that no id passes through an expression.
          story=$(ralph prd ready --prd="$RALPH_PRD" --json | jq -r ".[$NUMBER]")
          ralph run --story="$story" --commit "${flags[@]}"
      - name: Pack the story, or its failed attempts
        if: ${{ !cancelled() && steps.build.outcome != 'skipped' }}
        env:
          OUTCOME: ${{ steps.build.outcome }}
        run: |
          mkdir "$RUNNER_TEMP/work"
          if [ "$OUTCOME" = success ]; then
            git bundle create --quiet "$RUNNER_TEMP/work/story-$NUMBER.bundle" HEAD "^$TIP"
          elif [ -n "$(git for-each-ref refs/ralph)" ]; then
            git bundle create --quiet "$RUNNER_TEMP/work/failed-$NUMBER.bundle" --glob=refs/ralph "^$TIP"
          fi
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: work-${{ matrix.story.number }}
          path: ${{ runner.temp }}/work
          overwrite: true
          if-no-files-found: ignore

  land:
    needs: [plan, story]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      TIP: ${{ needs.plan.outputs.tip }}
    outputs:
      packed: ${{ steps.pack.outputs.packed }}
      ready: ${{ steps.pack.outputs.ready }}
      open: ${{ steps.pack.outputs.open }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: ralph
          path: ${{ runner.temp }}/bin
      - uses: actions/download-artifact@v7
        with:
          pattern: work-*
          merge-multiple: true
          path: ${{ runner.temp }}/work
      - name: Install Ralph
        run: |
          chmod +x "$RUNNER_TEMP/bin/ralph"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
      # Install the project's tools here too.
      - name: Land the stories
        id: land
        env:
          BRANCH: ${{ needs.plan.outputs.branch }}
        run: |
          git switch --force-create="$BRANCH" "$TIP"
          git submodule update --init --recursive
          cd "./$RALPH_PROJECT"
          shopt -s nullglob
          stories=()
          for bundle in "$RUNNER_TEMP"/work/story-*.bundle; do
            story=$(basename "$bundle" .bundle)
            git fetch --quiet "$bundle" "HEAD:refs/$story"
            stories+=("refs/$story")
          done
          [ ${#stories[@]} -gt 0 ] || exit 0
          flags=(--prd="$RALPH_PRD")
          for name in RALPH_SETUP "${!RALPH_VERIFY_@}" "${!RALPH_PROTECT_@}"; do
            flag=${name#RALPH_} && flag=${flag%_*}
            [ -z "${!name}" ] || flags+=("--${flag,,}=${!name}")
          done
          # With 3 it has left a story out, which the next round builds again from the new tip.
          ralph land "${flags[@]}" "${stories[@]}" || [ $? = 3 ]
      - name: Pack what has landed
        id: pack
        if: ${{ !cancelled() && steps.land.outcome != 'skipped' }}
        run: |
          cd "./$RALPH_PROJECT"
          mkdir "$RUNNER_TEMP/landed"
          if [ "$(git rev-parse HEAD)" != "$TIP" ]; then
            git bundle create --quiet "$RUNNER_TEMP/landed/branch.bundle" HEAD "^$TIP"
          fi
          ralph prd show --prd="$RALPH_PRD" | tee "$RUNNER_TEMP/landed/stories.txt"
          ready=$(ralph prd ready --prd="$RALPH_PRD" --json | jq length)
          open=$(ralph prd check --prd="$RALPH_PRD" --json | jq '.total - .passed - (.skipped | length)')
          printf '%s\n' packed=true "ready=$ready" "open=$open" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.pack.outcome == 'success' }}
        with:
          name: landed
          path: ${{ runner.temp }}/landed
          overwrite: true

  publish:
    needs: [plan, land]
    if: ${{ !cancelled() && needs.land.outputs.packed == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: write
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v7
        with:
          name: landed
          path: ${{ runner.temp }}/landed
      # The commits are passed on without being checked out. What "land" says is only ever data.
      - name: Push, and start the next round or open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          BRANCH: ${{ needs.plan.outputs.branch }}
          READY: ${{ needs.land.outputs.ready }}
          OPEN: ${{ needs.land.outputs.open }}
          ROUNDS: ${{ inputs.rounds }}
        run: |
          landed=$RUNNER_TEMP/landed
          if [ -e "$landed/branch.bundle" ]; then
            git fetch --quiet --no-recurse-submodules "$landed/branch.bundle" HEAD
            git push --no-progress origin "FETCH_HEAD:refs/heads/$BRANCH"
            if [ "$READY" != 0 ] && [ "$ROUNDS" != 1 ]; then
              gh workflow run ralph.yml --ref="$GITHUB_REF_NAME" --raw-field="rounds=$((ROUNDS - 1))"
              exit 0
            fi
          fi
          if git show-ref --quiet --verify "refs/remotes/origin/$BRANCH"; then
            # As a code block, a story's title mentions nobody and closes no issue.
            head -c 50000 "$landed/stories.txt" | tr -d '\r' | sed 's/^/    /' > "$RUNNER_TEMP/body"
            found=$(gh pr list --head="$BRANCH" --json=number,isDraft,isCrossRepository --jq='map(select(.isCrossRepository | not)) | first // empty')
            if [ -z "$found" ]; then
              flags=(--head="$BRANCH" --title="Ralph: $BRANCH" --body-file="$RUNNER_TEMP/body")
              [ "$GITHUB_REF_NAME" = "$BRANCH" ] || flags+=(--base="$GITHUB_REF_NAME")
              [ "$OPEN" = 0 ] || flags+=(--draft)
              gh pr create "${flags[@]}"
            else
              number=$(jq .number <<< "$found")
              gh api --silent --method=PATCH "repos/{owner}/{repo}/pulls/$number" --field="body=@$RUNNER_TEMP/body"
              if [ "$OPEN" = 0 ] && [ "$(jq .isDraft <<< "$found")" = true ]; then
                gh pr ready "$number"
              fi
            fi
          fi
          if [ "$OPEN" != 0 ]; then
            echo "::error::Not every story has landed. The other jobs' logs say why, unless the rounds ran out."
            exit 1
          fi
