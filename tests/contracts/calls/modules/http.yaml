http:
  query: [{passes: ['{http}/a'], files: {a: '{"error": "data"}'}}, {fails: ['{http}/gone']}, {fails: ['http://127.0.0.1:9/']}]
  wait_for_successful_query: [{passes: ['{http}/a', 0], files: {a: '{"error": "data"}'}}, {fails: ['{http}/gone', 0]}]
