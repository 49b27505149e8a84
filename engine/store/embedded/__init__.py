"""fakeredis as a server, for machines that have no redis-server."""
