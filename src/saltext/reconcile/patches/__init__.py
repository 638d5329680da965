"""The patches of Salt's own functions. `table.py` lists them all, and the other modules hold their wrappers.

A wrapper takes the function that it replaces, and then that function's arguments. These modules load while Salt
starts, so they import the evaluator only when there is something to judge.
"""
