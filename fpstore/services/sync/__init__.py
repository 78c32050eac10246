"""A sync: find what is pending, read the baskets' difference, apply PSM, write what changed."""
