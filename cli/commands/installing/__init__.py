"""What an installation and a shell need."""
