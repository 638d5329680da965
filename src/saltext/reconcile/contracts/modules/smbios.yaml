smbios:
  get: question
  records: question
