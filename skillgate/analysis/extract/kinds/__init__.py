"""The kinds of capability, recognised alike in whichever language or format names them."""
