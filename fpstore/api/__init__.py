"""The Python interface. Methods check their arguments and call one service."""
