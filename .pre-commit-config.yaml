repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the layers
        entry: make --silent lint
        language: system
        types_or: [python, toml]
        pass_filenames: false
