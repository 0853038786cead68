"""The part of skillgate that runs on every tool call.

It imports only itself and the standard library, because `agent install` copies part of it into
Hermes, whose environment cannot hold skillgate's dependencies. To start quickly it also does
without pathlib, typing and dataclasses.
"""
