doc: Prints a string, with an operator in DAVE's form.
params:
  text: Hello from an operator
tasks:
  say:
    type: operator
    name: print_string
    with:
      string_to_print: "{{ params.text }}, on {{ ds }}"
