version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [neighbour, neighbours]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
    staticcheck:
      dot-import-whitelist:
        - github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon
        - github.com/mmcloughlin/avo/build
        - github.com/mmcloughlin/avo/operand
        - github.com/mmcloughlin/avo/reg
  exclusions:
    presets: [std-error-handling]
    rules:
      # There, a conversion keeps the compiler from fusing a product into a sum.
      - path: internal/kernel/score/
        linters: [unconvert]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
