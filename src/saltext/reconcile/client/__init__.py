"""`salt-reconcile`, which starts and follows jobs through salt-api. It imports no Salt."""
