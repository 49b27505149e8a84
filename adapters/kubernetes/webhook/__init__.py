"""The admission and conversion webhooks: what the API server asks us before it stores an object."""
