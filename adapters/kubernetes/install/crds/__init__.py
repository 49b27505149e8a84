"""The CustomResourceDefinitions and their schemas."""
