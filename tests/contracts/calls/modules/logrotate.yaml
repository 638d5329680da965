logrotate:
  set:
    - {passes: [rotate, 2], with: {conf_file: '{dir}/conf'}, files: {conf: "rotate 4\n"}}
    - {passes: [rotate, 4], with: {conf_file: '{dir}/conf'}, files: {conf: "rotate 4\n"}}
    - {passes: [compress, null], with: {conf_file: '{dir}/conf'}, files: {conf: "rotate 4\n"}}
