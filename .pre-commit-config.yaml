# The hooks run the locked tools in .venv, so they agree with `make lint`.
repos:
  - repo: local
    hooks:
      - id: uv-lock
        name: uv.lock is current
        entry: tools/uv lock --check
        language: system
        files: ^(pyproject\.toml|uv\.lock)$
        pass_filenames: false
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^siam_tracker_ros/.*\.py$
        pass_filenames: false
      - id: lint-imports
        name: import contracts
        entry: .venv/bin/lint-imports
        language: system
        files: ^siam_tracker_ros/.*\.py$
        pass_filenames: false
