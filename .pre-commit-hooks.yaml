- id: reconcile-check
  name: Check reconcile policies
  description: Validates the policies in pillar files, and runs their examples.
  entry: salt-reconcile-check
  language: python
  additional_dependencies: ['salt>=3006,<3009']
  files: reconcile.*\.sls$
  require_serial: true
