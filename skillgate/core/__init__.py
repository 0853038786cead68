"""Values, policy, signatures and the verdict. It imports no other part of skillgate."""
