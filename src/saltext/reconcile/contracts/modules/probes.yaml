napalm_probes:
  config: raises
  delete_probes: raises
  results: raises
  schedule_probes: raises
  set_probes: raises
