"""The part of skillgate that runs on every tool call.

`agent install` copies this package into Hermes, whose environment cannot hold skillgate's
dependencies. So it imports only itself and the standard library, and to start quickly it does
without pathlib, typing and dataclasses.
"""
