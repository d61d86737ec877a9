defaults: {connections: [mongo]}
tasks:
  read: {type: operator, name: connector}
  edit: {type: python, file: operators/connector.py, callable: edit, needs: [read]}
  check: {type: python, file: operators/connector.py, callable: check, needs: [read, edit]}
  replace: {type: python, file: operators/connector.py, callable: replace, needs: [check]}
  again: {type: python, file: operators/connector.py, callable: check, needs: [read, replace]}
