win_smtp_server:
  get_log_format_types: &wmi {fails: {equals: {}}, reason: The settings could not be read.}
  get_relay_ip_list: question
  get_server_setting: *wmi
  get_servers: {kind: question, doubt: it returns no servers too when WMI fails}
  set_connection_ip_list: &act {fails: false}
  set_log_format: *act
  set_relay_ip_list: *act
  set_server_setting: *act
