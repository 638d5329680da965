same_as: users
