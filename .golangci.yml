version: "2"

run:
  relative-path-mode: cfg
  allow-parallel-runners: true
  build-tags: [upgrade]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sluice-workflows/sluice]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - sloglint
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    depguard:
      rules:
        libs:
          files: ["**/libs/**"]
          deny:
            - pkg: github.com/sluice-workflows/sluice/services
              desc: libraries never import services
            - pkg: github.com/sluice-workflows/sluice/cmd
              desc: libraries never import commands

        # The order of the groups, as docs/architecture.md draws it. Tests may import any.
        group-base:
          files: ["**/libs/base/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/core, desc: &order "a group may import only those below it in docs/architecture.md"}
            - {pkg: github.com/sluice-workflows/sluice/libs/data, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/connectors, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/platform, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/handlers, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/python, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-core:
          files: ["**/libs/core/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/data, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/connectors, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/platform, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/handlers, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/python, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-data:
          files: ["**/libs/data/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/connectors, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/platform, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/handlers, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/python, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-connectors:
          files: ["**/libs/connectors/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/platform, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/handlers, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/python, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-platform:
          files: ["**/libs/platform/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/handlers, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/python, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-handlers:
          files: ["**/libs/handlers/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/python, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-python:
          files: ["**/libs/python/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/compat, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-compat:
          files: ["**/libs/compat/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/local, desc: *order}
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        group-local:
          files: ["**/libs/local/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-workflows/sluice/libs/testing, desc: *order}

        # A service may import itself: see the exclusions below.
        services:
          files: ["**/services/**"]
          deny:
            - pkg: github.com/sluice-workflows/sluice/services
              desc: services never import one another; move what they share to libs
            - pkg: github.com/sluice-workflows/sluice/cmd
              desc: services never import commands

        executors:
          files:
            - "**/services/**"
            - "**/libs/platform/worker/**"
            - "**/libs/handlers/**"
            - "!**/services/gateway/**"
            - "!**/services/scheduler/**"
          deny:
            - pkg: github.com/sluice-workflows/sluice/libs/platform/store
              desc: executors have no access to Sluice's own database

        # Allow-lists, so that a driver or I/O cannot arrive by way of a new import.
        tasks:
          files: ["**/libs/core/tasks/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/sluice-workflows/sluice/libs/core/record$
            - github.com/sluice-workflows/sluice/libs/core/schedule$
            - github.com/sluice-workflows/sluice/libs/base/yamlfile$
            - github.com/sluice-workflows/sluice/libs/base/fault$
            - github.com/sluice-workflows/sluice/libs/base/template$
          deny:
            - pkg: database/sql
              desc: task types are specifications; drivers belong to executors

        engine:
          files: ["**/libs/core/engine/**", "!$test"]
          list-mode: strict
          allow:
            - bytes$
            - cmp$
            - container/
            - encoding/
            - errors$
            - fmt$
            - hash/
            - iter$
            - maps$
            - math$
            - math/bits$
            - slices$
            - sort$
            - strconv$
            - strings$
            - time$
            - unicode
            - github.com/google/uuid$
            - github.com/sluice-workflows/sluice/libs/core/engine
            - github.com/sluice-workflows/sluice/libs/core/record$
            - github.com/sluice-workflows/sluice/libs/base/fault$
            - github.com/sluice-workflows/sluice/libs/base/rowdata$
            - github.com/sluice-workflows/sluice/libs/core/tasks$
            - github.com/sluice-workflows/sluice/libs/base/template$
            - github.com/sluice-workflows/sluice/libs/core/workflow$

    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|LoadLocation|Local)$
          msg: the engine has no clock; time arrives as an input
        - pattern: ^(fmt\.(Print|Scan).*|print|println)$
          msg: the engine has no I/O
        - pattern: ^(sync|atomic|context|runtime|errgroup)\..*$
          msg: the engine has no goroutines
        - pattern: ^uuid\.New(String|Random|UUID|V6|V7)?$
          msg: the engine has no randomness; ids arrive as inputs

    gocognit:
      min-complexity: 40

    govet:
      enable: [nilness, unusedwrite, sortslice, deepequalerrors]

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-return
        - name: errorf
        - name: file-length-limit
          arguments: [{max: 500}]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming

    staticcheck:
      # Left out: what revive checks, the wording of comments, and rewrites that are a matter of taste.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]

  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^libs/core/engine/
      - linters: [forbidigo, gocognit]
        path: _test\.go$
      # A deferred Close is clean-up. Code that writes checks its own Close before it returns.
      - linters: [errcheck]
        source: ^\s*defer (.*\.(Close|Rollback)|os\.Remove(All)?)\(
      - linters: [errcheck]
        path: _test\.go$
        text: \.Close` is not checked
      - {linters: [depguard], path: ^services/gateway/, text: "sluice/services/gateway['/]"}
      - {linters: [depguard], path: ^services/scheduler/, text: "sluice/services/scheduler['/]"}
      - {linters: [depguard], path: ^services/sql-executor/, text: "sluice/services/sql-executor['/]"}
      - {linters: [depguard], path: ^services/iris-executor/, text: "sluice/services/iris-executor['/]"}
      - {linters: [depguard], path: ^services/sensor-poller/, text: "sluice/services/sensor-poller['/]"}
      - {linters: [depguard], path: ^services/csv-loader/, text: "sluice/services/csv-loader['/]"}
      - {linters: [depguard], path: ^services/tm1-slicer/, text: "sluice/services/tm1-slicer['/]"}
      - {linters: [depguard], path: ^services/script-runner/, text: "sluice/services/script-runner['/]"}
      - {linters: [depguard], path: ^services/notifier/, text: "sluice/services/notifier['/]"}
