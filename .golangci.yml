version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    misspell:
      ignore-rules:
        - ect # a time zone
    modernize:
      disable:
        - slicesbackward
    staticcheck:
      # De Morgan's law does not hold for comparisons with NaN.
      checks: [all, -QF1001]
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Assembly reads best without a package's name before each instruction.
      - path: simd/generate/
        text: dot-imports
formatters:
  enable:
    - gofmt
