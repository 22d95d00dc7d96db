"""Getting tables and matrices out of users' files, without knowing what their values mean."""
