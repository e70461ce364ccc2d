"""Plan in, resources out. Logical names and type tokens are stored in users' state; a test pins them."""
