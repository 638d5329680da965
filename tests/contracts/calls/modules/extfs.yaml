extfs:
  dump:
    - {passes: ['{dir}/image'], files: &image {image: ''}, before: &made [&sized [file.truncate, '{dir}/image', 1048576], [extfs.mkfs, '{dir}/image', ext2]], needs: mke2fs}
    - {raises: ['{dir}/gone'], needs: mke2fs}
  mkfs: [{passes: ['{dir}/image', ext2], files: *image, before: [*sized], needs: mke2fs}, {raises: ['{dir}/gone', ext2], needs: mke2fs}]
  tune: [{passes: ['{dir}/image'], with: {label: a}, files: *image, before: *made, needs: mke2fs}]
