{#- Each id starts with what the state should get. Stock Salt passes all of them. #}
{%- set d = pillar.folder ~ "/" ~ grains.id %}
good_first: {file.directory: [name: {{ d }}, order: 1]}
good_prepare:
  cmd.run:
    - order: 2
    - cwd: {{ d }}
    - name: |
        mkdir -p src/app outer/inner && echo one > src/app/tool && tar czf app.tgz -C src app
        touch a.1.log line && mkfifo pipe && mkdir none && tar czf none.tgz -C none .
        git init -q outer

ignored_source: {file.managed: [name: {{ d }}/a, sorce: 'salt://plain.txt']}
ignored_singular: {file.managed: [name: {{ d }}/b, content: hi, template: jinja]}
ignored_separator: {file.directory: [name: {{ d }}/c, dirmode: '0700']}
ignored_swap: {file.managed: [name: {{ d }}/d, contents: hi, mdoe: '0600']}
ignored_beside_template: {file.managed: [name: {{ d }}/e, source: 'salt://plain.txt', template: jinja, mdoe: '0600']}
ignored_guard_name: {cmd.run: [name: 'true', only_if: 'false']}
ignored_runas: {cmd.run: [name: 'true', run_as: nobody]}
ignored_cwd: {cmd.run: [name: 'true', cdw: /]}
ignored_creates: {cmd.run: [name: 'true', create: {{ d }}]}
ignored_in_a_handler: {cmd.wait: [name: 'true', cdw: /, watch: [good_prepare]]}
ignored_in_parallel: {cmd.run: [name: 'true', cdw: /, parallel: true]}
ignored_despite_check: {cmd.run: [name: 'true', cdw: /, check_cmd: 'true']}
ignored_with_retry: {cmd.run: [name: 'echo once >> {{ d }}/tries', cdw: /, retry: {attempts: 3, interval: 0}]}
ignored_in_own_state: {shop.stocked: [quantty: 3]}
ignored_user_of_command: {cmd.run: [name: 'true', user: daemon]}
ignored_file_mode: {file.managed: [name: {{ d }}/f, contents: hi, file_mode: '0751']}
ignored_permissions: {file.directory: [name: {{ d }}/permissions, permissions: '0701']}
ignored_src: {file.managed: [name: {{ d }}/src.conf, src: 'salt://plain.txt']}
ignored_context: {file.managed: [name: {{ d }}/g, source: 'salt://uses.txt', context: {mod: 1}]}
ignored_line_owner: {file.line: [name: {{ d }}/line, content: x, mode: insert, location: end, user: nosuchuser]}
ignored_archive_user: {archive.extracted: [name: {{ d }}/h, source: {{ d }}/app.tgz, archive_user: daemon]}
ignored_enable_number: {service.running: [name: stubborn, enable: 1]}

ignored_requires: {test.nop: [requires: [file: good_first]]}
ignored_no_such_requisite: {cmd.run: [name: 'true', onchanges_any_in: [cmd: good_prepare]]}
ignored_twice: {test.nop: [require: [good_prepare, good_spare], require: [good_first]]}
ignored_twice_unknown: {test.nop: [require: [pkg: good_prepare], require: [good_first]]}
ignored_watch_twice: {cmd.wait: [name: 'true', watch: [good_prepare], watch: [good_first]]}
ignored_unknown_target: {test.nop: [require_in: [nosuch]]}
ignored_not_a_list: {test.nop: [watch_in: good_spare]}
ignored_unknown_use: {test.nop: [use: [file: nosuch]]}
ignored_unknown_listen: {cmd.wait: [name: 'true', listen: [nosuch]]}

guard_no_user: {cmd.run: [name: 'true', runas: nosuchuser, unless: 'false']}
guard_no_folder: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, onlyif: 'true']}
guard_file_is_missing: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, unless: 'test -f {{ d }}/nofile']}
guard_has_a_second_way: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, onlyif: 'test -d /nosuch && false || true']}
guard_beside_a_function: {test.nop: [cwd: {{ d }}/nosuch, unless: 'false', onlyif: [{fun: test.true}]]}
guard_no_shell: {test.nop: [shell: /bin/false, onlyif: 'true']}
guard_boolean: {test.nop: [onlyif: false]}
guard_no_script: {test.nop: [onlyif: [{fun: cmd.script, source: 'salt://nosuch.sh'}]]}
guard_key_source: {ssh_auth.absent: [user: {{ pillar.user }}, source: 'salt://nosuch.pub', config: {{ d }}/keys]}

undone_wildcard: {file.absent: [name: '{{ d }}/a.*.log']}
undone_pipe: {file.absent: [name: {{ d }}/pipe]}
undone_stripped: {archive.extracted: [name: {{ d }}/i, source: {{ d }}/app.tgz, options: --strip-components=5, enforce_toplevel: false]}
good_first_version: {archive.extracted: [name: {{ d }}/v, source: {{ d }}/app.tgz]}
good_to_edit: {archive.extracted: [name: {{ d }}/w, source: {{ d }}/app.tgz]}
good_edit: {file.append: [name: {{ d }}/w/app/tool, text: mine]}
good_new_version:
  cmd.run:
    - cwd: {{ d }}
    - name: cp app.tgz same.tgz; echo two > src/app/tool; tar czf two.tgz -C src app
undone_new_version: {archive.extracted: [name: {{ d }}/v, source: {{ d }}/two.tgz]}
good_never_overwritten: {archive.extracted: [name: {{ d }}/v, source: {{ d }}/two.tgz, overwrite: false]}
good_same_version: {archive.extracted: [name: {{ d }}/v, source: {{ d }}/same.tgz]}
good_edited_here: {archive.extracted: [name: {{ d }}/w, source: {{ d }}/same.tgz]}
undone_clone: {git.cloned: [name: {{ d }}/outer, target: {{ d }}/outer/inner]}
undone_members: {group.present: [name: nosuchgroup, members: [a], addusers: [b]]}
undone_enable: {service.enabled: [name: stubborn]}
swallowed_logged: {shop.absent: [said: Error connecting to the server]}
swallowed_server_down: {shop.absent: [port: {{ pillar.port }}]}

good_spare: test.nop
good_for_template: {file.managed: [name: {{ d }}/j, source: 'salt://plain.txt', template: jinja, sources: [a], users: [b], node: c, port: 80]}
good_template_uses_it: {file.managed: [name: {{ d }}/k, source: 'salt://uses.txt', template: jinja, mod: 1]}
good_requires_for_template: {file.managed: [name: {{ d }}/l, source: 'salt://plain.txt', template: jinja, requires: [good_first]]}
good_undeclared: {file.directory: [name: {{ d }}/m, mode: '0750', owner: {{ pillar.user }}, create: true]}
good_default: {file.directory: [name: {{ d }}/n, makedir: false]}
good_has_its_parent: {file.directory: [name: {{ d }}/n2, make_dirs: true]}
good_far_off: {file.managed: [name: {{ d }}/o, contents: hi, comment: why, force: true]}
good_beside_the_name: {file.managed: [name: {{ d }}/x, contents: hi, content: other]}
good_passed_on: {cmd.run: [name: cat, stdin: hi, user: {{ pillar.user }}, ignore_retcode: true]}
good_free_keywords: {shop.configured: [ports: [80], colour: red, requires: [good_first]]}
good_read_by_name: {shop.stocked: [quantities: 3, name_: x]}
good_read_by_a_helper: {shop.opened: [doors: 2]}
good_computed_name: {shop.counted: [items: 2]}
good_argument_of_function: {module.run: [name: service.status, only_if: a]}
good_lender: {file.directory: [name: {{ d }}/lender, file_mode: '0751']}
good_borrowed_mode: {file.managed: [name: {{ d }}/borrower, contents: hi, use: [file: good_lender]]}
good_borrowed_keyword: {file.managed: [name: {{ d }}/borrower2, replace: false]}
good_lends_a_keyword: {file.blockreplace: [name: {{ d }}/borrower, content: a, append_if_not_found: true, use_in: [file: good_borrowed_keyword]]}
good_no_template: {file.managed: [name: {{ d }}/raw, source: 'salt://uses.txt', template: null, context: {mod: 1}]}
good_changes_user_itself: {cmd.run: [name: 'true || su daemon -c true', user: daemon]}
good_user_by_number: {cmd.run: [name: 'true', user: '{{ grains.uid }}']}
good_in_module_run: {module.run: [name: test.arg, users: a, match: b, orders: c]}
good_anything: {test.nop: [names_: a, user: b, match: [c]]}
good_for_the_renderer: {stateconf.set: [name1: a, run_as: b]}
good_perms_by_luck: {file.managed: [name: {{ d }}/lucky, contents: hi, mode: '0600', perms: '0600']}
good_perms_for_the_template: {file.managed: [name: {{ d }}/data, source: 'salt://plain.txt', template: jinja, perms: '0701']}
good_same_mode: {file.managed: [name: {{ d }}/p, contents: hi, mode: '0640', file_mode: '0600']}
good_same_requisite: {test.nop: [require: [good_first], require: [good_first]]}
good_requisite_is_met: {test.nop: [require: [cmd: good_prep*, good_spare, file: {{ d }}], require: [good_first]]}
good_by_name: {test.nop: [require_in: [spare name], use: [test: good_spare]]}
good_wildcard: {test.nop: [require_in: [/nosuch/*, 'nosuch?']]}
good_named: {test.nop: [name: spare name]}
good_skipped: {cmd.run: [name: 'true', cdw: /, unless: 'true']}
good_exit_127: {cmd.run: [name: 'true', onlyif: nosuchprogram]}
good_tests_its_folder: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, onlyif: 'test -d {{ d }}/nosuch']}
good_tests_its_user: {cmd.run: [name: 'true', runas: nosuchuser, onlyif: id nosuchuser]}
good_already_built: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, unless: 'test -f {{ d }}/app.tgz']}
good_created: {cmd.run: [name: 'true', cwd: {{ d }}/nosuch, unless: 'false', creates: {{ d }}/app.tgz]}
{%- set gone = "cwd: " ~ d ~ "/nosuch" %}
good_tests_more: {test.nop: [{{ gone }}, onlyif: '[[ -d {{ d }}/nosuch ]] && make -q']}
good_tests_quietly: {test.nop: [{{ gone }}, unless: ['which sh >/dev/null 2>&1', 'stat / && test -s {{ d }}/app.tgz']]}
good_tests_the_opposite: {test.nop: [{{ gone }}, unless: ['! id nosuchuser', '/usr/bin/test ! -L /']]}
good_function_says_no: {test.nop: [{{ gone }}, unless: 'make -q', onlyif: [{fun: test.false}]]}
good_function_says_done: {test.nop: [{{ gone }}, onlyif: 'make -q', unless: [{fun: test.true}]]}
good_boolean_and_command: {test.nop: [unless: [true, 'false']]}
good_harmless_boolean: {test.nop: [onlyif: true, unless: false]}
good_empty_guard: {test.nop: [onlyif: [{}]]}
good_function_guard: {test.nop: [onlyif: [{fun: file.file_exists, path: {{ d }}/app.tgz}]]}
good_second_source: {file.managed: [name: {{ d }}/q, source: ['salt://nosuch', 'salt://plain.txt']]}
good_no_match: {file.absent: [name: '{{ d }}/*.nosuch']}
good_archive: {archive.extracted: [name: {{ d }}/r, source: {{ d }}/app.tgz, user: {{ pillar.user }}, makedirs: true, keep: true]}
good_empty_archive: {archive.extracted: [name: {{ d }}/y, source: {{ d }}/none.tgz, enforce_toplevel: false]}
good_masked: {archive.extracted: [name: {{ d }}/z, source: {{ d }}/app.tgz, if_missing: /, options: --strip-components=1, no_log: true]}
good_clone: {git.cloned: [name: {{ d }}/outer, target: {{ d }}/s]}
good_nothing_there: shop.absent
good_logs_that_it_is_gone: {shop.absent: [said: The connector is unknown]}
good_service: {service.running: [name: web, enable: 1, reload: true]}

{%- if grains.os_family == "Debian" %}
good_package: {pkg.installed: [pkgs: [dpkg], refresh: false, version: '1', only_upgrade: true]}
ignored_version: {pkg.installed: [pkgs: [dpkg], refresh: false, version: 0.0.1]}
{%- endif %}

{%- if pillar.user == "root" %}
good_give_away: {cmd.run: [name: 'touch theirs; mkdir -p tree; touch tree/x; chown 1:1 theirs tree/x', cwd: {{ d }}]}
good_owner_zero: {file.managed: [name: {{ d }}/t, contents: hi, user: 0, group: 0]}
ignored_owner_zero: {file.managed: [name: {{ d }}/theirs, contents: hi, user: 0]}
ignored_owner_zero_below: {file.directory: [name: {{ d }}/tree, user: 0, recurse: [user]]}
ignored_preserve: {file.copy: [name: {{ d }}/u, source: {{ d }}/theirs, preserve: true]}
{%- endif %}
