"""Many runs from one file: recipes x overrides x seeds."""
