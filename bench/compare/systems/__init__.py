"""recallplan and its peers behind one interface. Each module imports only its own system."""
