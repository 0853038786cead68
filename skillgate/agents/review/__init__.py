"""The reviewer's side of a ledger."""
