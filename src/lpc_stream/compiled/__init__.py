"""How Python reaches compiled code. Nothing here knows about learning."""
