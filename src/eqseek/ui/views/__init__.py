"""The page. Each view follows the session, so every tab shows the same."""
