"""The policy language: validation, matching and precedence. Imports no Salt."""
