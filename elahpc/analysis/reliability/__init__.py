"""Which features can be trusted, after Muñoz, Kirley and Smith-Miles (2021)."""
