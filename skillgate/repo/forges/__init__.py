"""The step that runs in a forge's CI. It uses the network; the gate that it calls stays offline."""
