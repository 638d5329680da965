virtualenv_mod:
  create: {fails: {at: retcode, is: nonzero}, reason: The virtual environment was not created.}
