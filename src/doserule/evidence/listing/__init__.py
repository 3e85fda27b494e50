"""Trial data, by patient or by cohort. Each row and column is read, harmless, set aside, or refused."""
