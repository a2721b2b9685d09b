"""Plans, verifies, previews, backs up, applies and undoes repairs."""
