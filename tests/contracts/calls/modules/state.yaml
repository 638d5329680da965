state:
  show_lowstate:
    - {passes: [], files: {top.sls: "base: {'*': [a]}", a.sls: 'a: test.fail_without_changes'}, config: {file_roots: {base: ['{dir}']}}}
    - {fails: [], files: {top.sls: "base: {'*': [a]}", a.sls: '{{ nosuch.x }}'}, config: {file_roots: {base: ['{dir}']}}}
