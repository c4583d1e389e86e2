"""What a command returns, and the folder that holds it."""
