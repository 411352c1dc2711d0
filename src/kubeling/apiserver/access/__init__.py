"""Who a caller is and what they may do: tokens, RBAC, and the reviews that ask about both."""
