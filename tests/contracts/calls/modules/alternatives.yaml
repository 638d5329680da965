alternatives:
  check_exists: [{passes: [nosuch, /bin/sh], needs: update-alternatives}]
  check_installed: [{passes: [nosuch, /bin/sh]}]
  display: [{passes: [awk], needs: update-alternatives}, {fails: [nosuch], needs: update-alternatives}]
  show_current: [{passes: [nosuch]}]
  show_link: [{passes: [nosuch], needs: update-alternatives}]
