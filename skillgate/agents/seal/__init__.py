"""A sealed run: the agent's program, started where it cannot write what the guard protects.

readiness.py  refuses to start on unsigned content
plan.py       lists what is read-only, hidden or left to the hooks, from the guard's own places
programs.py   adds the code that the guard runs, and keys.py what the reviewer signs with
sandbox.py    starts bubblewrap, in which launcher.py waits to become the agent
mounts.py     makes the mounts there, and keeper.py keeps them in force
stand_ins.py  holds the names of the places that do not exist yet
broker.py     answers the hooks, with a worker that outside.py keeps from the agent's reach
running.py    does all that in order, and passes on signals and the exit status
"""
