"""What is more than chance: the shortlist, and sums over the baskets behind each pattern."""
