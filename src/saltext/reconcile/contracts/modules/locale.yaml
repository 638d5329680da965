localemod:
  avail: {kind: question, tried: true}
  gen_locale: {fails: false, reason: The locale was not generated.}
  get_locale: {kind: question, lookup: empty, codes: [1]}
  list_avail: {kind: question, tried: true}
  set_locale: {fails: false, reason: The locale was not set.}
