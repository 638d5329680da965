{#- Stock Salt fails each state whose id starts with `pending` or `red`, and the real run fails only the red ones. #}
{%- set d = pillar.folder ~ "/dry-" ~ grains.id %}
{%- set edit = "pattern: a, repl: b" %}
good_folder: {file.directory: [name: {{ d }}]}
good_file: {file.managed: [name: {{ d }}/a, contents: a, require: [good_folder]]}
guard_no_folder: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, unless: 'false']}
good_guard_in_new_folder: {cmd.run: [name: 'true', cwd: {{ d }}, unless: 'false']}
good_command: {cmd.run: [name: 'touch {{ d }}/b']}
good_other_command: {cmd.run: [name: 'test -e {{ d }}/nosuch || true']}
good_script: {cmd.run: [name: 'cp a c', cwd: {{ d }}, creates: {{ d }}/c]}
good_archive: {archive.extracted: [name: {{ d }}/x, source: 'salt://app.tar']}
good_tree: {file.recurse: [name: {{ d }}/tree, source: 'salt://tree']}

pending_replace: {file.replace: [name: {{ d }}/a, {{ edit }}, require: [good_file]]}
pending_by_order: {file.blockreplace: [name: {{ d }}/a, content: x, append_if_not_found: true]}
pending_after_pending: {file.exists: [name: {{ d }}/a, require: [pending_replace]]}
pending_copy: {file.copy: [name: {{ d }}/copy, source: {{ d }}/a, require: [file: good_file]]}
pending_local_source: {file.managed: [name: {{ d }}/again, source: {{ d }}/a, require: [good_file]]}
pending_own_file: {file.line: [name: {{ d }}/own, content: hi, mode: insert, location: end, create: true]}
pending_touched: {file.replace: [name: {{ d }}/b, {{ edit }}, require: [good_command]]}
pending_created: {file.replace: [name: {{ d }}/c, {{ edit }}, require: [good_script]]}
pending_member: {file.replace: [name: {{ d }}/x/app/conf, {{ edit }}, require: [good_archive]]}
pending_in_tree: {file.keyvalue: [name: {{ d }}/tree/conf, key: a, value: b, require: [good_tree]]}

red_nothing_creates_it: {file.replace: [name: {{ d }}/nosuch, {{ edit }}, require: [good_file, good_folder, good_other_command]]}
red_only_a_folder: {file.replace: [name: {{ d }}, {{ edit }}, require: [good_folder]]}
red_no_member: {file.replace: [name: {{ d }}/x/app/nosuch, {{ edit }}, require: [good_archive]]}
red_created_later: {file.replace: [name: {{ d }}/late, {{ edit }}]}
good_late: {file.managed: [name: {{ d }}/late, contents: a]}
red_own_file_has_no_folder: {file.line: [name: {{ d }}/no/own, content: hi, mode: insert, location: end, create: true]}
red_own_file_has_no_line: {file.line: [name: {{ d }}/empty, content: hi, mode: ensure, after: x, create: true]}
red_copy_has_no_folder: {file.copy: [name: {{ d }}/no/copy, source: {{ d }}/a, require: [good_file]]}
red_copy_has_no_user: {file.copy: [name: {{ d }}/copy2, source: {{ d }}/a, user: nosuchuser, require: [good_file]]}
red_other_cause: {test.fail_without_changes: [name: {{ d }}/a, comment: No way., require: [good_file]]}

ignored_parent: {file.directory: [name: {{ d }}/no/folder, make_dirs: true]}
guard_keys: {ssh_auth.present: [user: {{ pillar.user }}, source: 'salt://nosuch.pub', config: {{ d }}/keys]}
guard_second_text: {file.append: [name: {{ d }}/text, sources: ['salt://plain.txt', 'salt://nosuch']]}
guard_archive: {archive.extracted: [name: {{ d }}/y, source: 'salt://nosuch.tar']}

{%- if opts.test %}{# These would change the host. #}
good_user: {user.present: [name: newcomer]}
pending_link: {file.symlink: [name: {{ d }}/link, target: a, user: newcomer, group: newcomer, require: [good_user]]}
pending_owner: {archive.extracted: [name: {{ d }}/z, source: 'salt://app.tar', user: newcomer, require: [good_user]]}
red_other_group: {file.symlink: [name: {{ d }}/link2, target: a, user: newcomer, group: nosuchgroup, require: [good_user]]}
red_no_archive: {archive.extracted: [name: {{ d }}/w, source: 'salt://nosuch.tar', user: newcomer, require: [good_user]]}
{%- if grains.os_family == "Debian" %}
good_package: {pkg.installed: [name: newshop-server, refresh: false]}
red_maybe_of_package: {file.replace: [name: {{ pillar.folder }}/newshop/shop.conf, {{ edit }}, require: [good_package]]}
{%- endif %}
{%- endif %}
