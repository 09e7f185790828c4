"""Multiple imputation: fill the gaps many times, fit each completed data set, and pool the fits."""
