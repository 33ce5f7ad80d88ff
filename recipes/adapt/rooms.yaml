data: {max_depth: 10}
nets: {decoder: {initial_depth: 2.5}}
