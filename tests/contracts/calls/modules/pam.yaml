pam:
  read_file: [{passes: ['{dir}/login'], files: {login: "auth required pam_unix.so\n"}}, {fails: ['{dir}/absent']}]
