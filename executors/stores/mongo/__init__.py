"""The MongoDB store. Importing any part of it imports PyMongo."""
