key:
  accept:
    - {passes: [web1], config: &keys {root_dir: '{dir}', pki_dir: '{dir}/pki'}, files: {pki/minions/web1: key}}
    - {passes: ['nosuch*']}
    - {fails: [nosuch]}
    - {fails: [web1], config: *keys, files: {pki/minions_rejected/web1: key}}
  accept_dict:
    - {passes: [{minions_pre: []}]}
    - {fails: [{minions_pre: [web1]}], config: *keys, files: {pki/minions_pre/web1: no key}, salt: [3008]}
  delete: [{passes: [web1], config: *keys, files: {pki/minions/web1: key}}, {passes: [nosuch]}]
  finger: [{passes: [nosuch]}]
  gen_signature: [{fails: ['{dir}/gone.pem', '{dir}/gone.pub', '{dir}']}]
  list: [{passes: [pre], config: *keys, files: {pki/minions_pre/web1: key}}]
  list_all: [{passes: []}]
  print: [{passes: [nosuch]}]
  reject:
    - {passes: [web1], config: *keys, files: {pki/minions_rejected/web1: key}}
    - {passes: ['nosuch*']}
    - {fails: [nosuch]}
  delete_dict: [{passes: [{minions: [web1]}], config: {root_dir: '{dir}', pki_dir: '{dir}/pki'}, files: {pki/minions/web1: key}}]
  reject_dict: [{passes: [{minions_pre: []}]}]
  name_match: [{passes: [nosuch]}]
