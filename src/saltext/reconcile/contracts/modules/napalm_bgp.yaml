same_as: bgp
