"""What release 0.1.0 (commit 3ccae41) promised, as tests that every later commit passes unchanged.

They reach the product only as a user does: through daemons, commands, events, stored files and the loader's files.

    scenario.py   the policies, the jobs and the commands
    stored.py     starts a master on the files that the release wrote
    pinning.py    what counts as the same answer
    expected/     the release's answers
    fixtures/     the release's ledger, journal, stored policies, health file and PostgreSQL dump
    record.py     how the release was made to write those two folders

If one of these tests fails, mend the product. Never record the expected values from a later commit.
"""
