- id: prc
  name: prc has a verified fix
  description: Fails only when prc has proved a fix to a file of the commit. It changes nothing; `prc apply` does.
  language: python
  additional_dependencies: [ruff] # for a project that has none of its own
  entry: prc fix --exit-policy fixable
  args: [--scanner, ruff]
  types: [text]
  require_serial: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
