same_as: route
