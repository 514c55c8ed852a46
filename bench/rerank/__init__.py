"""What the cross-encoder gains and costs. See docs/models.md."""
