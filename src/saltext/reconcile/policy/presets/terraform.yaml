about: "`terraform plan` and `tofu plan` with `-detailed-exitcode`."
source: OpenTofu's cli/commands/plan.mdx
tried: false
rules:
  - match:
      tool: [terraform, tofu]
      subcommand: {names: plan}
      words: [[-detailed-exitcode, --detailed-exitcode, -detailed-exitcode=true, --detailed-exitcode=true]]
    when: {retcode: 2}
    outcome: drift
    reason: The plan succeeded, and has changes to make.
  - match: {tool: [terraform, tofu]}
    when: {retcode: 2, status: failed, stderr: '^(panic: |fatal error: )(?s:.*)^goroutine \d+ '}
    outcome: failed
    priority: 1
    reason: The program panicked, which also exits 2.
examples:
  - {command: terraform plan -detailed-exitcode > plan.txt, retcode: 2, expect: drift}
  - {command: terraform plan -detailed-exitcode &> plan.txt, retcode: 2, expect: failed}
  - {command: terraform plan -detailed-exitcode, retcode: 2, expect: drift}
  - {command: tofu -chdir=envs/prod plan -out=next --detailed-exitcode, retcode: 2, expect: drift}
  - {command: TF_IN_AUTOMATION=1 timeout 600 terraform plan -detailed-exitcode, retcode: 2, expect: drift}
  - {command: 'C:\tools\terraform.exe plan -detailed-exitcode', retcode: 2, expect: drift}
  - {command: terraform plan -detailed-exitcode, retcode: 1, expect: failed}
  - {command: terraform plan -detailed-exitcode, retcode: 2, output: "panic: nil map\n\ngoroutine 1 [running]:", expect: failed}
  - {command: terraform plan, retcode: 2, expect: failed}
  - {command: terraform plan -detailed-exitcode=false, retcode: 2, expect: failed}
  - {command: terraform apply -detailed-exitcode plan, retcode: 2, expect: failed}
  - {command: terraform plan -detailed-exitcode | tee plan.log, retcode: 2, expect: failed}
