jobs:
  list_job: [{fails: ['20200101000000000000']}]
  lookup_jid: [{passes: ['20200101000000000000']}]
  master: [{passes: []}]
  print_job: [{fails: ['20200101000000000000']}]
