pillar:
  clear_pillar_cache: [{passes: [web1], live: true}]
  show_pillar: [{passes: [web1], live: true}]
  show_pillar_cache: [{passes: [web1], live: true}]
  show_top: [{passes: [web1], live: true}]
