"""What only work on RQ workers needs: its task, its values, and the workers' machines."""
