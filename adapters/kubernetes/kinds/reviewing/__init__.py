"""What the webhook does to a job of any kind. A kind's own folder has the rest."""
