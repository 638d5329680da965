fileserver:
  update: {doubt: 'it returns True even when a remote could not be fetched, and only logs the error'}
