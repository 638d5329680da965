timezone:
  get_hwclock: question
  get_offset: {fails: {starts: date in salt binaries does not exist}, ok: &offset {matches: '\A[+-]\d'}, tried: true}
  set_hwclock: &act {fails: false}
  # Where timedatectl fails, as in a container, it links /etc/localtime itself.
  set_zone: {fails: [false, {starts: 'Zone does not exist: '}], ok: true, lookup: true, codes: 1}
  zone_compare: question
mac_timezone:
  get_hwclock: question
  get_offset: {kind: raises, ok: *offset}
  get_using_network_time: question
  set_hwclock: *act
  set_time_server: *act
  set_using_network_time: *act
  set_zone: &zone {fails: false, ok: true, lookup: true, codes: 1}
  zone_compare: question
win_timezone:
  get_offset: {kind: raises, ok: *offset}
  set_hwclock: *act
  set_zone: *zone
  zone_compare: question
