same_as: net
