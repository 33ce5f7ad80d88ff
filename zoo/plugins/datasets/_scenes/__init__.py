"""The renderer behind the `scenes` data set. Worlds are in metres, with x right, y ahead and z up."""
