same_as: ntp
