file_roots:
  write: [{passes: [text, written.txt]}, {fails: [text, a, nosuch]}, {fails: [text, '{dir}/a']}]
