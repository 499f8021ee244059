"""`eqseek ui`: `state` knows no browser, `views` show it, and `web` serves them."""
