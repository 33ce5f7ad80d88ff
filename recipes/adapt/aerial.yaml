# From a drone.
data: {max_depth: 500}
nets: {decoder: {initial_depth: 70}}
