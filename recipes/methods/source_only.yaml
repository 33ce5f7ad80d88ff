# The control for every method here: as many steps again on the source alone.
extends: parts/protocol
