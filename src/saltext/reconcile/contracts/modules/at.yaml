at:
  at: {fails: &error [{has: error}, &absent {matches: '\A''at\.\w+'' is not available\.\z'}]}
  atc: {fails: *error}
  atq: {fails: *error}
  atrm: {fails: [*absent, {at: jobs, has: failed}]}
  jobcheck: {fails: {has: error}}
at_solaris:
  at: {same_as: at.at}
  atc: {same_as: at.atc}
  atq: {same_as: at.atq}
  atrm: {same_as: at.atrm}
  jobcheck: {same_as: at.jobcheck}
