"""Built-in plugins. They enter through the `zoo` entry point, like anyone else's."""
