"""The format of a contract, which says how one function reports failure."""
