pillar:
  clear_pillar_cache: {doubt: 'it returns False when the cache is off, and then there is nothing to clear', tried: true}
  show_pillar: {data: true, fails: {has: _errors}, reason: The pillar did not render. The master's log has the details., rule: pillar-errors, tried: true}
  show_pillar_cache: {kind: question, data: true, tried: true}
  show_top: {data: true, fails: list, reason: The pillar's top file did not render., tried: true}
