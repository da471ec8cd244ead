"""What a plugin implements. Import these from `gazezoo` itself."""
