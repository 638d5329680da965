ssh:
  set_auth_key:
    - {passes: [root, QUJDRA==], with: {config: '{dir}/keys'}}
    - {passes: [root, QUJDRA==], with: {config: '{dir}/keys'}, files: {keys: "ssh-rsa QUJDRA== \n"}}
    - {fails: [nosuchuser, QUJDRA==], with: {config: '{dir}/keys'}}
    - {fails: [root, QUJDR], with: {config: '{dir}/keys'}}
