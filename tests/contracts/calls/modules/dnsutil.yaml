dnsutil:
  hosts_append: [{passes: ['{dir}/a', 127.0.0.1, one], files: {a: 127.0.0.1 one}}]
  parse_hosts: [{passes: ['{dir}/a'], files: {a: ''}}, {fails: ['{dir}/gone']}]
  parse_zone: [{passes: ['{dir}/a'], files: {a: $TTL 60}}, {fails: ['{dir}/gone']}]
