http:
  query: [{passes: ['{http}/a'], files: {a: '{"error": "data"}'}}, {fails: ['{http}/gone']}, {fails: ['http://127.0.0.1:9/']}]
