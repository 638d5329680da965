http:
  query: [{passes: ['{http}/a.json'], files: {a.json: '{"error": "data"}'}}, {fails: ['{http}/gone']}]
