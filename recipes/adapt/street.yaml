# On a road.
data: {max_depth: 80}
nets: {decoder: {initial_depth: 15}}
