same_as: snmp
