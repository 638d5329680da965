"""What the runners and the gate do."""
