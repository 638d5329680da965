about: "`fsck` and the ext checkers, when they repair a file system. Each bit of the code has a meaning."
source: fsck(8) and e2fsck(8)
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
examples:
  - {command: fsck -fy /dev/vdb1, retcode: 1, expect: changed}
  - {command: sudo /sbin/e2fsck -p /dev/vdb1, retcode: 3, expect: changed, reboot: true}
  - {command: fsck.ext4 -y /dev/vda1, retcode: 2, expect: changed, reboot: true}
  - {command: fsck -fn /dev/vdb1, retcode: 4, expect: failed}
  - {command: fsck -n /dev/vdb1, retcode: 1, expect: failed}
  - {command: fsck -y /dev/vdb1, retcode: 5, expect: failed}
  - {command: e2fsck -y nosuch.img, retcode: 8, expect: failed}
  - {command: fsck.fat /dev/vdb1, retcode: 2, expect: failed}
  - {command: umount /data && fsck -y /dev/vdb1, retcode: 1, expect: failed}
