archive:
  gunzip: [{passes: ['{dir}/a.gz'], files: {a: x}, before: [[archive.gzip, '{dir}/a']]}, {raises: ['{dir}/gone.gz']}]
  gzip: [{passes: ['{dir}/a'], files: {a: x}}, {raises: ['{dir}/gone']}]
  is_encrypted: [{passes: ['{dir}/z.zip'], files: {a: x}, before: &zip [[archive.zip, '{dir}/z.zip', '{dir}/a']]}]
  list: [{passes: ['{dir}/z.zip'], files: {a: x}, before: *zip}, {raises: ['{dir}/z.zip'], files: {z.zip: x}}]
  tar: [{passes: [cf, '{dir}/t.tar', '{dir}/a'], files: {a: x}}, {raises: [xf, '{dir}/gone.tar']}]
  zip:
    - {passes: ['{dir}/z.zip', '{dir}/a'], files: {a: x}}
    - {fails: ['{dir}/z.zip', '{dir}/gone']}
    - {fails: ['{dir}/gone/z.zip', '{dir}/a'], files: {a: x}}
  cmd_zip: [{passes: ['{dir}/a.zip', '{dir}/a'], files: {a: x}, needs: zip}]
