"""The GitHub Action. This is the only package that uses the network; the gate stays offline."""
