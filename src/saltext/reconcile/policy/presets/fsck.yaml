about: "`fsck` and the ext checkers, when they repair a file system. Each bit of the code has a meaning."
source: fsck(8), e2fsck(8) and fsck.fat(8)
tried: true
rules:
  # Not every fsck.TYPE: fsck.fat, for one, exits 1 for errors that it left and 2 for bad usage.
  - match: &fsck {tool: [fsck, e2fsck, fsck.ext2, fsck.ext3, fsck.ext4], not_words: [-n, '-[fvt]n', '-n[fvt]']}
    when: {retcode: 1}
    outcome: changed
    reason: fsck corrected errors in the file system.
  - match: *fsck
    when: {retcode: [2, 3]}
    outcome: changed
    reboot: true
    reason: fsck corrected errors, and the host needs a reboot.
  # fsck passes on the code of the checker that it calls. Where the line names no type, the checker's output does.
  - &other
    match: {tool: fsck, argv: '(\A| )-[A-Za-z]*t ?(\S*,)?(v?fat|u?msdos|exfat|ntfs|hfs|hfsplus|jfs|reiserfs)\b'}
    when: {retcode: 1-3}
    outcome: failed
    priority: 1
    reason: This checker's codes differ from e2fsck's. For FAT, 1 may mean that errors are left, and 2 is bad usage.
  - <<: *other
    match: {tool: fsck, not_words: ['ext[234]', '-text[234]']}
    when: {retcode: 1-3, output: '\b(fsck\.(v?fat|msdos|exfat|ntfs|hfs|hfsplus|jfs|reiserfs)|dosfsck|exfatprogs|ntfsfix)\b'}
examples:
  - {command: fsck -t vfat /dev/vdb1, retcode: 2, expect: failed}
  - {command: "fsck -At ext4,msdos", retcode: 1, expect: failed}
  - {command: fsck -a /boot/efi, retcode: 1, output: 'fsck.fat 4.2 (2021-01-31)', expect: failed}
  - {command: fsck -a /boot/efi >/dev/null, retcode: 1, expect: failed}
  - {command: fsck -t ext4 -y /dev/vdb1 >/dev/null, retcode: 1, expect: changed}
  - {command: fsck -fy /dev/vdb1, retcode: 1, expect: changed}
  - {command: sudo /sbin/e2fsck -p /dev/vdb1, retcode: 3, expect: changed, reboot: true}
  - {command: fsck.ext4 -y /dev/vda1, retcode: 2, expect: changed, reboot: true}
  - {command: fsck -fn /dev/vdb1, retcode: 4, expect: failed}
  - {command: fsck -n /dev/vdb1, retcode: 1, expect: failed}
  - {command: fsck -y /dev/vdb1, retcode: 5, expect: failed}
  - {command: e2fsck -y nosuch.img, retcode: 8, expect: failed}
  - {command: fsck.fat /dev/vdb1, retcode: 2, expect: failed}
  - {command: umount /data && fsck -y /dev/vdb1, retcode: 1, expect: failed}
