mdadm_raid:
  add: {fails: false}
  destroy: {doubt: 'False means that the array is still there, or that it was already gone.'}
  detail: question
  examine: question
  list: question
  save_config: raises
  stop: raises
