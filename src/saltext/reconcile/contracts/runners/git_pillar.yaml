git_pillar:
  update: {fails: {at: '*', is: false}, reason: At least one remote was not fetched., tried: true}  # None is nothing new.
