pyenv:
  do: [{passes: [/bin/true]}, {raises: [/bin/false]}]
  install: [{passes: [], with: {path: '{dir}'}}]
  update: [{fails: [], with: {path: '{dir}/absent'}}]
