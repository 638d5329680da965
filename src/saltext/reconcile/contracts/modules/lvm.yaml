linux_lvm:
  fullversion: raises
  lvcreate: {fails: [{starts: 'Error: '}, {at: Output from lvcreate, is: any, except: {matches: '\ALogical volume ".*" created\.\z'}}]}
  lvdisplay: question
  lvextend: {fails: empty, reason: It needs exactly one of size and extents.}
  lvremove: raises
  lvresize: {fails: empty, reason: It needs exactly one of size and extents.}
  pvcreate: {fails: text}
  pvdisplay: question
  pvremove: {fails: text, lookup: true, codes: [5]}
  pvresize: {fails: text}
  version: raises
  vgcreate: {fails: [{starts: 'Error: '}, {at: Output from vgcreate, is: any, except: {matches: '\AVolume group ".*" successfully created\z'}}]}
  vgdisplay: question
  vgextend: {fails: {starts: 'Error: '}}
  vgremove: raises
