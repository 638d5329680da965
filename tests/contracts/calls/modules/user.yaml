# With `root`, these read only the call's own folder, where all is already as asked.
useradd:
  chfullname: [{passes: [ann, Ann, '{dir}'], files: &files {etc/passwd: "ann:x:1500:1500:Ann,1,2,3,4:/home/ann:/bin/sh\n"}}]
  chgid: [{passes: [ann, 1500, '{dir}'], files: *files}]
  chhome: [{passes: [ann, /home/ann, false, '{dir}'], files: *files}]
  chhomephone: [{passes: [ann, 3, '{dir}'], files: *files}]
  chother: [{passes: [ann, 4, '{dir}'], files: *files}]
  chroomnumber: [{passes: [ann, 1, '{dir}'], files: *files}]
  chshell: [{passes: [ann, /bin/sh, '{dir}'], files: *files}, {raises: [nosuchuser, /bin/sh, '{dir}'], files: *files}]
  chuid: [{passes: [ann, 1500, '{dir}'], files: *files}]
  chworkphone: [{passes: [ann, 2, '{dir}'], files: *files}]
  get_loginclass: [{passes: [root]}]
  info: [{passes: [nosuchuser]}]
