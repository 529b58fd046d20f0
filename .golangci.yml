version: "2"

run:
  build-tags: [packages]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: runtime <- planner, and runtime <- signer <- setup <- app.
      # Only tests may bring the sandbox's chain under those three.
      rules:
        runtime:
          files: ["${base-path}/runtime/**"]
          deny:
            - {pkg: chainwhisper/planner, desc: runtime is the bottom layer}
            - {pkg: chainwhisper/signer, desc: runtime is the bottom layer}
        planner:
          files: ["${base-path}/planner/**", "${base-path}/cmd/chainwhisper-mcp/**"]
          deny:
            - {pkg: chainwhisper/signer, desc: the planner links nothing that can hold a key}
        signer:
          files: ["${base-path}/signer/**", "${base-path}/cmd/chainwhisper-coti-signer/**"]
          deny:
            - {pkg: chainwhisper/planner, desc: the signer trusts nothing of the planner's}
        below-the-app:
          files: ["${base-path}/runtime/**", "${base-path}/planner/**", "${base-path}/signer/**"]
          deny:
            - {pkg: chainwhisper/app, desc: the app is the top layer}
            - {pkg: chainwhisper/setup, desc: setup serves only the app and the command line}
        setup:
          files: ["${base-path}/setup/**", "${base-path}/cmd/chainwhisper/**"]
          deny:
            - {pkg: chainwhisper/app, desc: the command line links no window}
        no-sandbox:
          files: ["${base-path}/runtime/**", "${base-path}/planner/**", "${base-path}/signer/**", "${base-path}/cmd/chainwhisper-coti-signer/**", "!$test"]
          deny:
            - {pkg: chainwhisper/sandbox, desc: the sandbox is just another manifest}
        fyne:
          files: ["$all", "!${base-path}/app/**", "!${base-path}/cmd/chainwhisper-app/**"]
          deny:
            - {pkg: fyne.io, desc: only the app links the toolkit}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
