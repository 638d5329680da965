"""All the code that runs on a minion. The master sends these files as one, and the installed package uses them too.

They import only Salt, the standard library and each other. They hold no policy and decide no verdict: they watch a job,
ask the master about a state, and put its answer in place.
"""
