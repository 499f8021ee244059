"""Networks that propose formulas. Nothing else imports torch."""
