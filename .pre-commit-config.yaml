# The tools come from the environment that tox makes: run tox once first.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .tox/all/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .tox/all/bin/ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .tox/all/bin/mypy
        language: system
        files: ^src/
        pass_filenames: false
