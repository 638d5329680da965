"""This master's use of the ledger: it records, writes, prunes and looks up."""
