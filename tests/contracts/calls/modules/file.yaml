file:
  apply_template_on_contents:
    - {passes: ['Jinja error: {{ 1 }}', jinja, null, null, base]}
    - {raises: ['{{ nosuch }}', jinja, null, null, base]}
    - {fails: [x, wempy, null, null, base]}  # This engine is not installed.
  blockreplace:
    - {passes: ['{dir}/a', '#s', '#e', x], with: {show_changes: false}, files: {a: "#s\nx\n#e\n"}}
    - {raises: ['{dir}/a', '#s', '#e', x], files: {a: x}}
  check_hash: [{passes: ['{dir}/a', 'md5:00'], files: {a: x}}]
  check_managed_changes:
    - {leaks: &managed ['{dir}/b', '{url}/a', null, null, null, null, null, null, jinja, null, null, base], files: &probe {a: "{{ salt['cmd.retcode']('test -e {dir}/gone') }}"}}
    - {fails: *managed}
    - {raises: *managed, files: {a: '{{ nosuch }}'}}
  check_perms: [{passes: ['{dir}', null, root, root, '0700']}, {fails: ['{dir}', null, nosuchuser, root, null]}]
  chgrp: [{passes: ['{dir}', root]}, {fails: ['{dir}', nosuchgroup]}]
  chown: [{passes: ['{dir}', root, root]}, {fails: ['{dir}', nosuchuser, root]}, {fails: ['{dir}/gone', root, root]}]
  comment: [{passes: ['{dir}/a', ^x], files: {a: '#x'}}, {raises: ['{dir}/gone', ^x]}]
  comment_line: [{passes: ['{dir}/a', ^x], files: {a: '#x'}}]
  contains: [{passes: ['{dir}/gone', x]}]
  contains_glob: [{passes: ['{dir}/gone', x]}]
  contains_regex: [{passes: ['{dir}/a', z], files: {a: x}}]
  copy: [{passes: ['{dir}/a', '{dir}/b'], files: {a: x}}, {raises: ['{dir}/gone', '{dir}/b']}]
  delete_backup: [{raises: ['{dir}/a', 0]}]
  file_exists: [{passes: ['{dir}/gone']}]
  find: [{passes: ['{dir}'], files: {'error: a': x}}, {fails: ['{dir}'], with: {nme: a}}]
  get_diff: [{passes: ['{dir}/a', '{dir}/a'], files: {a: x}}, {raises: ['{dir}/gone', '{url}/gone']}]
  get_gid: [{passes: ['{dir}']}]
  get_group: [{passes: ['{dir}']}]
  get_managed:
    - {leaks: &get ['{dir}/b', jinja, '{url}/a', null, null, null, null, null, null, base, null, null], files: *probe}
    - {fails: *get}
  get_mode: [{passes: ['{dir}']}, {raises: ['{dir}/gone']}]
  get_sum: [{passes: ['{dir}/a'], files: {a: x}}, {fails: ['{dir}/gone']}]
  get_uid: [{passes: ['{dir}']}]
  get_user: [{passes: ['{dir}']}, {raises: ['{dir}/gone']}]
  gid_to_group: [{passes: [nosuchgroup]}]
  grep: [{passes: ['{dir}/a', x], files: {a: x}}, {raises: ['{dir}/gone', x]}]
  group_to_gid: [{passes: [nosuchgroup]}]
  is_blkdev: [{passes: ['{dir}']}]
  is_chrdev: [{passes: ['{dir}']}]
  is_fifo: [{passes: ['{dir}']}]
  is_hardlink: [{passes: ['{dir}/gone']}]
  is_link: [{passes: ['{dir}']}]
  line: [{passes: ['{dir}/a', z, z, delete], files: {a: x}}, {raises: ['{dir}/gone', z, z, delete]}]
  link: [{passes: ['{dir}/a', '{dir}/b'], files: {a: x}}, {raises: ['{dir}/gone', '{dir}/b']}]
  list_backups: [{passes: ['{dir}/a']}]
  list_backups_dir: [{passes: ['{dir}/a']}]
  lstat: [{passes: ['{dir}/gone']}]
  makedirs: [{passes: ['{dir}/a']}, {passes: ['{dir}/d/a']}, {fails: ['{dir}/a/b'], files: {a: x}}]
  makedirs_perms: [{passes: ['{dir}/a/b']}]
  mkdir: [{passes: ['{dir}']}, {raises: ['{dir}/a'], files: {a: x}}]
  mknod: [{passes: ['{dir}/a', p]}]
  mknod_fifo: [{passes: ['{dir}/a']}, {raises: ['{dir}/a'], files: {a: x}}]
  move: [{passes: ['{dir}/a', '{dir}/b'], files: {a: x}}, {raises: ['{dir}/gone', '{dir}/b']}]
  path_exists_glob: [{passes: ['{dir}/*']}]
  remove: [{passes: ['{dir}/gone']}, {raises: [relative]}]
  rename: [{passes: ['{dir}/a', '{dir}/b'], files: {a: x}}, {raises: ['{dir}/gone', '{dir}/b']}]
  replace: [{passes: ['{dir}/a', z, x], with: {show_changes: false}, files: {a: x}}, {raises: ['{dir}/gone', z, x]}]
  restore_backup: [{raises: ['{dir}/a', 0]}]
  rmdir:
    - {passes: ['{dir}']}
    - {passes: ['{dir}', true], files: {a: x}}
    - {fails: ['{dir}'], files: {a: x}}
  search: [{passes: ['{dir}/a', z], files: {a: x}}]
  sed_contains: [{passes: ['{dir}/a', z], files: {a: x}}]
  set_mode: [{passes: ['{dir}', '0700']}, {fails: ['{dir}', '99']}]
  stats: [{passes: ['{dir}']}, {raises: ['{dir}/gone']}]
  statvfs: [{passes: ['{dir}']}, {raises: ['{dir}/gone']}]
  uid_to_user: [{passes: [54321]}]
  uncomment: [{passes: ['{dir}/a', x], files: {a: x}}]
  user_to_uid: [{passes: [nosuchuser]}]
  check_managed: [{passes: ['{dir}/a', null, null, null, null, null, null, null, null, null, null, base], with: {contents: y}, files: {a: x}}]
  check_file_meta: [{passes: ['{dir}/a', null, null, null, null, null, null, null, base], files: {a: x}}]
  list_backup: [{passes: ['{dir}/a'], files: {a: x}}]
  manage_file: [{passes: ['{dir}/a', '', null, null, null, null, null, null, null, base, ''], with: {contents: y}}]
  patch: [{passes: ['{dir}/a', '{dir}/p'], files: {a: 'x

        ', p: '--- a

        +++ a

        @@ -1 +1 @@

        -x

        +y

        '}, needs: patch}]
  sed: [{passes: ['{dir}/a', x, y], files: {a: x}}]
