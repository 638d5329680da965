match:
  compound: {kind: question, tried: true}
  data: {kind: question, tried: true}
  glob: {kind: question, tried: true}
  grain: {kind: question, tried: true}
  grain_pcre: {kind: question, tried: true}
  ipcidr: {kind: question, tried: true}
  list: {kind: question, tried: true}
  pcre: {kind: question, tried: true}
  pillar: {kind: question, tried: true}
  pillar_pcre: {kind: question, tried: true}
