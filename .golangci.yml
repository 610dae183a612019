version: "2"

run:
  build-tags: [corpus]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - misspell # with no locale, so both British and American spellings pass
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Nothing useful can be done when writing to a terminal fails.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close or Rollback only tidies up. Code that writes a file
      # closes it in line, where the error is checked.
      - linters: [errcheck]
        source: '^\s*defer .*\.(Close|Rollback)\('
      # A test helper takes t first, and may well be given the same value each time.
      - linters: [revive]
        path: _test\.go
        text: context-as-argument
      - linters: [unparam]
        path: _test\.go
        text: always receives

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/georefresh/georefresh]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
