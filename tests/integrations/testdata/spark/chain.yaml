defaults: {type: python, file: steps.py, timeout: 5m}
tasks:
  make: {callable: make}
  shout: {callable: shout, needs: [make]}
  show: {callable: show, needs: [shout]}
