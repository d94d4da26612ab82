version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [bodyclose, errorlint, nilerr, rowserrcheck, unconvert, usestdlibvars, wastedassign]
  settings:
    errcheck:
      # Nothing can be done about these failing: reads are over, and deadlines are best effort.
      exclude-functions:
        - (net.Conn).SetWriteDeadline
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
