about: "`diff`, `cmp`, `kubectl diff`, and `git diff` with `--exit-code` or `--quiet`."
source: The manuals of diffutils, kubectl and git-diff(1)
tried: true
rules:
  - &differs
    match: {tool: [diff, cmp]}
    when: {retcode: 1}
    outcome: drift
    reason: The comparison worked, and found differences.
  - <<: *differs
    match: &kubectl
      tool: kubectl
      subcommand:
        names: diff
        after: [-n, -s, -v, --namespace, --server, --context, --cluster, --kubeconfig, --user, --as, --as-group, --token,
                --request-timeout, --cache-dir, --certificate-authority, --client-certificate, --client-key]
  - <<: *differs
    match: &git
      tool: git
      subcommand: {names: diff, after: [-c, -C, --git-dir, --work-tree, --namespace]}
      words: [[--exit-code, --quiet]]
      not_words: --check  # With it, the code may be about whitespace.
  - &error
    match: *git
    when: {retcode: 1, status: failed, stderr: '^(error|fatal): '}
    outcome: failed
    priority: 1
    reason: The comparison reported an error, which can also exit 1.
  - {<<: *error, match: *kubectl}
examples:
  - {command: kubectl diff -f a.yaml >/dev/null, retcode: 1, expect: drift}
  - {command: kubectl diff -f a.yaml >/dev/null 2>&1, retcode: 1, expect: failed}
  - {command: kubectl --request-timeout 5s diff -f app.yaml, retcode: 1, expect: drift}
  - {command: command diff a b, retcode: 1, expect: drift}
  - {command: command -v diff, retcode: 1, expect: failed}
  - {command: diff a b > out 2>&1, retcode: 1, expect: drift}
  - {command: diff a b 2>/dev/null, retcode: 1, expect: drift}
  - {command: diff a b 2>/dev/null > out, retcode: 1, expect: failed}
  - {command: diff a b >/dev/null 2>&1 < in, retcode: 1, expect: failed}
  - {command: sh -c 'diff a b > out' 2>/dev/null, retcode: 1, expect: failed}
  - {command: diff -q /etc/passwd /etc/group, retcode: 1, expect: drift}
  - {command: cmp -s a b, retcode: 1, expect: drift}
  - {command: diff <(sort a) <(sort b) >/dev/null, retcode: 1, expect: drift}
  - {command: git -C /srv/site -c core.fileMode=false diff --quiet HEAD, retcode: 1, expect: drift}
  - {command: git --no-pager diff --exit-code, retcode: 1, output: '+error: a new line', expect: drift}
  - {command: kubectl -n web diff -f site.yaml, retcode: 1, expect: drift}
  - {command: diff a nosuch, retcode: 2, expect: failed}
  - {command: git diff --exit-code nosuch, retcode: 128, expect: failed}
  - {command: git diff --quiet --no-index a nosuch, retcode: 1, output: "error: Could not access 'nosuch'", expect: failed}
  - {command: kubectl diff --bogus, retcode: 1, output: 'error: unknown flag: --bogus', expect: failed}
  - {command: git diff, retcode: 1, expect: failed}
  - {command: git diff -- --quiet, retcode: 1, expect: failed}
  - {command: git -C diff pull --quiet, retcode: 1, expect: failed}
  - {command: git checkout --quiet diff, retcode: 1, expect: failed}
  - {command: kubectl delete pod diff, retcode: 1, expect: failed}
  - {command: sudo diff a b, retcode: 1, output: 'sudo: a password is required', expect: failed}
  - {command: diff a b > /nosuch/out, retcode: 1, output: 'bash: line 1: /nosuch/out: No such file or directory', expect: failed}
  - {fun: cmd.retcode, command: diff a b > /nosuch/out, retcode: 1, return: 1, expect: failed}
  - {fun: cmd.retcode, command: diff a b > /dev/null 2>&1, retcode: 1, return: 1, expect: drift}
  - {command: 'diff a ${B:?}', retcode: 1, output: 'bash: line 1: B: parameter null or not set', expect: failed}
  - {command: diff a b*, retcode: 1, output: 'zsh:1: no matches found: b*', expect: failed}
  - {command: diff a b, args: [timeout=5], retcode: 1, expect: failed}
  - {command: diff a b | grep secret, retcode: 1, expect: failed}
  - {command: '! diff a b', retcode: 1, expect: failed}
