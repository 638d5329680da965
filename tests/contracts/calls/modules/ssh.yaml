ssh:
  auth_keys: [{passes: [nosuchuser]}]
  check_key_file:
    - {passes: [root, '{url}/a.pub', '{dir}/keys'], files: {a.pub: "ssh-rsa QUJDRA== a\n"}}
    - {fails: [root, '{url}/gone.pub', '{dir}/keys']}
  check_known_host:
    - {passes: [root, 127.0.0.1], with: {config: '{dir}/hosts'}, files: {hosts: ''}, needs: ssh-keygen}
    - {fails: [nosuchuser, 127.0.0.1], needs: ssh-keygen}
  get_known_host_entries:
    - {passes: [root, 127.0.0.1, '{dir}/hosts'], files: {hosts: ''}, needs: ssh-keygen}
    - {fails: [nosuchuser, 127.0.0.1], needs: ssh-keygen}
  hash_known_hosts:
    - {passes: [root, '{dir}/hosts'], files: {hosts: ''}, needs: ssh-keygen}
    - {fails: [root, '{dir}/gone'], needs: ssh-keygen}
  rm_auth_key:
    - {passes: [root, QUJDRA==, '{dir}/keys'], files: {keys: "ssh-rsa QUJDRA== a\n"}}
    - {passes: [root, QUJDRA==, '{dir}/keys']}
  rm_auth_key_from_file:
    - {passes: [root, '{url}/a.pub', '{dir}/keys'], files: {a.pub: "ssh-rsa QUJDRA== a\n"}}
    - {fails: [root, '{url}/a.pub', '{dir}/keys'], files: {a.pub: no key}}
  rm_known_host:
    - {passes: [root, 127.0.0.1, '{dir}/hosts'], files: {hosts: ''}, needs: ssh-keygen}
    - {fails: [nosuchuser, 127.0.0.1]}
  set_auth_key:
    - {passes: [root, QUJDRA==], with: {config: '{dir}/keys'}}
    - {passes: [root, QUJDRA==], with: {config: '{dir}/keys'}, files: {keys: "ssh-rsa QUJDRA== \n"}}
    - {fails: [nosuchuser, QUJDRA==], with: {config: '{dir}/keys'}}
    - {fails: [root, QUJDR], with: {config: '{dir}/keys'}}
  set_auth_key_from_file:
    - {passes: [root, '{url}/a.pub', '{dir}/keys'], files: {a.pub: "ssh-rsa QUJDRA== a\n"}}
    - {fails: [nosuchuser, '{url}/a.pub', '{dir}/keys'], files: {a.pub: "ssh-rsa QUJDRA== a\n"}}
  set_known_host:
    - {passes: [root, 127.0.0.1], with: {key: QUJDRA==, enc: ssh-rsa, hash_known_hosts: false, config: '{dir}/hosts'}, needs: ssh-keygen}
    - {fails: [root], with: {config: '{dir}/hosts'}}
