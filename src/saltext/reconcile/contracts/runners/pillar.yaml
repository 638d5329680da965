pillar:
  show_pillar: {fails: {has: _errors}, reason: The pillar did not render. The master's log has the details., rule: pillar-errors}
