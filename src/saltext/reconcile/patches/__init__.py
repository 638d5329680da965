"""Everything that wraps one of Salt's functions, and what we know of Salt's insides.

Each module has `install(opts)`, which `attach` calls in the processes that need it. These modules load on
Salt's start-up path, so they import the evaluator only when there is something to judge.
"""
