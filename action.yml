name: census
description: Count the instructions of each benchmark on the base and on the change, and fail if a limit is broken.

inputs:
  bench:
    description: The arguments of `census bench`, such as `-- ./benchmarks`. Quotes group words; nothing is expanded.
    required: true
  build:
    description: >-
      Bash commands that build the benchmarks. They run on the base, and again on the change. Leave them out only if
      `bench` builds by itself, as `cargo bench` does, or runs scripts.
    default: ''
  check:
    description: The options of `census check`, written like those of `bench`.
    default: --benchmark-limit instructions=1%
  dependencies:
    description: >-
      Files and folders that the benchmarks use and that are rightly the same on both sides, such as `.venv`, written
      like the arguments of `bench`. The system's and the runner's tools need no mention.
    default: ''
  base:
    description: The commit, branch or tag to compare with. By default, what a pull request or a push started from.
    default: ''
  working-directory:
    description: The folder in the checkout where all of this runs.
    default: .
  archive:
    description: >-
      The path or URL of census's archive. By default, the release that this action's tag names is downloaded, and any
      other revision of census is built from source.
    default: ''
  title:
    description: The heading of the comment. Each title has one comment, so give each job of a matrix its own.
    default: Benchmarks
  token:
    description: The token that writes the comment, or nothing for no comment.
    default: ${{ github.token }}

outputs:
  status:
    description: That of `census check`, which is 0 for a pass, 1 for a failure and 2 for no verdict.
    value: ${{ steps.measure.outputs.status }}
  folder:
    description: The folder of old.data, new.data, comment.md and, when a limit is broken, difference.html.
    value: ${{ steps.prepare.outputs.folder }}

runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      env:
        CENSUS_ACTION_ARCHIVE: ${{ inputs.archive }}
        CENSUS_ACTION_REF: ${{ github.action_ref }}
        CENSUS_ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github-action" prepare

    - id: cache
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.cached }}

    - name: Install census
      shell: bash
      env:
        CENSUS_ACTION_ARCHIVE: ${{ steps.prepare.outputs.archive }}
        CENSUS_ACTION_KEY: ${{ steps.prepare.outputs.key }}
        CENSUS_ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
      run: bash "$CENSUS_ACTION_FOLDER/.action" install

    - id: measure
      name: Measure the base and the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CENSUS_ACTION_BASE: ${{ inputs.base }}
        CENSUS_ACTION_BENCH: ${{ inputs.bench }}
        CENSUS_ACTION_BUILD: ${{ inputs.build }}
        CENSUS_ACTION_CHECK: ${{ inputs.check }}
        CENSUS_ACTION_DEPENDENCIES: ${{ inputs.dependencies }}
        CENSUS_ACTION_TITLE: ${{ inputs.title }}
        CENSUS_ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
      run: bash "$CENSUS_ACTION_FOLDER/.action" measure

    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.cached }}

    - name: Write the comment and give the verdict
      shell: bash
      env:
        CENSUS_ACTION_STATUS: ${{ steps.measure.outputs.status }}
        CENSUS_ACTION_TOKEN: ${{ inputs.token }}
        CENSUS_ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
      run: bash "$CENSUS_ACTION_FOLDER/.action" conclude
