"""Tests of the residuals: outliers, lack of fit and correlated rows."""
