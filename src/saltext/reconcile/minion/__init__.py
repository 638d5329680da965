"""The minion side. `synced/` runs on the minion, and the rest is the master's half, which a masterless host has too.

`bundle` packs the code, `serving` gives it to the minions in the target, and `holders` remembers who has it. `answers`
judges the states that a minion asks about, and `reports` takes what it sends beside a return.
"""
