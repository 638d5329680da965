file:
  chgrp: [{passes: ['{dir}', root]}, {fails: ['{dir}', nosuchgroup]}]
  chown: [{passes: ['{dir}', root, root]}, {fails: ['{dir}', nosuchuser, root]}, {fails: ['{dir}/gone', root, root]}]
  file_exists: [{passes: ['{dir}/gone']}]
  find: [{passes: ['{dir}'], files: {'error: a': x}}, {fails: ['{dir}'], with: {nme: a}}]
  get_sum: [{passes: ['{dir}/a'], files: {a: x}}, {fails: ['{dir}/gone']}]
  makedirs: [{passes: ['{dir}/a']}, {passes: ['{dir}/d/a']}, {fails: ['{dir}/a/b'], files: {a: x}}]
  remove: [{passes: ['{dir}/gone']}, {raises: [relative]}]
  rmdir:
    - {passes: ['{dir}']}
    - {passes: ['{dir}', true], files: {a: x}}
    - {fails: ['{dir}'], files: {a: x}}
  set_mode: [{passes: ['{dir}', '0700']}, {fails: ['{dir}', '99']}]
