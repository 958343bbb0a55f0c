"""What runs inside a child process."""
