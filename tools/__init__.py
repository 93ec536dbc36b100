"""Scripts that rebuild what the package ships."""
