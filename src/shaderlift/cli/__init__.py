"""The commands. `serve` starts with a game waiting, so each command imports only what it uses."""
