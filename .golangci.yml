version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocognit, gocritic, modernize, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam]
  settings:
    gocognit:
      min-complexity: 45
    modernize:
      # The first is slower on the paths that run for every line; the second is for loops longer than ours.
      disable: [stringscut, stringsbuilder]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        tasks-link-no-driver:
          files:
            - "**/mapper/**"
            - "**/reducer/**"
            - "**/partitioner/**"
            - "**/internal/{aggregate,console,events,expr,extsort,frame,input,jobspec,logformat,lookup,output,rowfile,runner,storage,streaming,task,value}/**"
          deny:
            - {pkg: database/sql, desc: imports point down the flow}
            - {pkg: logmill/internal/database, desc: imports point down the flow}
            - {pkg: logmill/internal/dialect, desc: imports point down the flow}
            - {pkg: logmill/internal/load, desc: imports point down the flow}
  exclusions:
    rules:
      # What is written is closed with a check; this is for what was only read, or is being thrown away.
      - linters: [errcheck]
        source: 'defer [\w.]+\.(Close\(\)|RemoveAll\([\w.]+\))$'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [logmill]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
