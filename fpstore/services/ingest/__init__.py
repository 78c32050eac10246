"""Putting baskets into `transactions`, from files and from Python."""
