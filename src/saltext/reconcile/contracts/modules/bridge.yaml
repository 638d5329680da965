bridge:
  add: {fails: false}
  addif: {fails: false}
  delete: {fails: false}
  delif: {fails: false}
  stp: {fails: false}
