rdp:
  disable: {fails: false}
  disconnect_session: {fails: false}
  enable: {fails: false}
  logoff_session: {fails: false}
  status: question
