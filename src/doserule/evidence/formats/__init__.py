"""Binary files. Each module has `read(content, origin, file, expected)`, which gives a list of tables."""
