"""The stress campaign: seeded random problems, each judged without the library's help."""
