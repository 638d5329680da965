chroot:
  create: [{passes: ['{dir}/root'], needs: chroot}, {fails: ['{dir}/a'], files: {a: x}, needs: chroot}]
  exist: [{passes: ['{dir}'], needs: chroot}]
