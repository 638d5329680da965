"""What is derived from the ledger's verdicts: each minion's latest run, the states' results, and the problems."""
