win_servermanager:
  install: {fails: &failed {at: Success, is: false}, reason: Windows did not install the feature.}
  remove: {fails: *failed, reason: Windows did not remove the feature.}
