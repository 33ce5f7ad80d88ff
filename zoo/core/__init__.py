"""The parts that know no method. Nothing here imports `zoo.plugins`."""
