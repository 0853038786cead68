"""Each runtime that can be guarded."""
