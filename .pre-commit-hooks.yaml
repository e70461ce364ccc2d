- id: tenancy-lint
  name: tenancy lint
  description: Finds hard-coded catalog names, and code that guesses its environment.
  entry: tenancy lint
  language: python
  files: (?i)\.(py|sql|ipynb|ya?ml)$
  # In a project, every process would run the Pulumi program again to learn its catalogs.
  require_serial: true
