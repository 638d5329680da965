proxy:
  get_ftp_proxy: question
  get_http_proxy: question
  get_https_proxy: question
  get_proxy_bypass: question
  set_ftp_proxy: {fails: false}
  set_http_proxy: {fails: false}
  set_https_proxy: {fails: false}
  set_proxy_bypass: {fails: false}
