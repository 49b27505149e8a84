"""Tenants who do at random what their role allows, and an auditor who sees only the API server."""
