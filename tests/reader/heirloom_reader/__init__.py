"""Reads one person's history from a Heirloom server's database, following docs/protocol.md."""
